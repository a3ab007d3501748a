#include "engine/kernels/shapes.hpp"

#include <numeric>

#include "engine/graph/layer.hpp"

namespace kernlap::ops {

std::int64_t product(const Shape& shape, std::size_t begin, std::size_t end) {
  std::int64_t result = 1;
  for (std::size_t axis = begin; axis < std::min(end, shape.size()); ++axis) result *= shape[axis];
  return result;
}

std::string text_of(const Shape& shape) { return TensorType{DataType::float32, shape}.text(); }

Shape broadcast(const Shape& first, const Shape& second) {
  const Shape& shorter = first.size() < second.size() ? first : second;
  Shape result = first.size() < second.size() ? second : first;
  auto target = result.end() - std::ssize(shorter);
  for (const std::int64_t size : shorter) {
    if (size != *target && size != 1 && *target != 1)
      throw Error(fmt::format("the shapes {} and {} do not broadcast", text_of(first), text_of(second)));
    if (size != 1) *target = size;
    ++target;
  }
  return result;
}

std::size_t axis_in(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count, "there is no axis {} among {} dimensions", axis, rank);
  return axis < 0 ? axis + count : axis;
}

std::vector<std::size_t> distinct_axes(const std::vector<std::int64_t>& axes, std::size_t rank) {
  std::vector<std::size_t> result;
  std::vector<bool> seen(rank);
  for (const std::int64_t axis : axes) {
    const std::size_t index = result.emplace_back(axis_in(axis, rank));
    require(!seen[index], "the axis {} is given twice", index);
    seen[index] = true;
  }
  return result;
}

std::vector<std::int64_t> first_axes(std::size_t count) {
  std::vector<std::int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::optional<std::vector<std::int64_t>> list_from(const Layer& layer, std::string_view attribute, std::size_t input) {
  if (layer.has(attribute)) return layer.integers(attribute);
  if (!layer.has_input(input)) return {};
  return list_in(layer.known(input));
}

void require_modest(std::span<const std::int64_t> numbers, std::string_view name) {
  for (const std::int64_t number : numbers)
    require(number >= -graph::kMaxElements && number <= graph::kMaxElements, "{} in '{}' is too large", number, name);
}

void require_floats(const Layer& layer) {
  for (const Value& input : layer.inputs)
    require(is_real(input.type.data), "its input '{}' is {}, and must be floats", input.name, name_of(input.type.data));
  common_type(layer.inputs);
}

void require_integers(const Value& value) {
  require(!is_real(value.type.data), "its input '{}' is {}, and must be integers", value.name,
          name_of(value.type.data));
}

DataType common_type(std::span<const Value> values) {
  std::optional<DataType> common;
  for (const Value& value : values) {
    if (!value) continue;
    const DataType first = common.value_or(value.type.data);
    require(first == value.type.data || (!is_real(first) && !is_real(value.type.data)), "its inputs mix {} and {}",
            name_of(first), name_of(value.type.data));
    common = first == value.type.data ? first : DataType::int64;
  }
  return common.value_or(DataType::float32);
}

std::vector<std::int64_t> list_in(const Tensor& tensor) {
  require(!is_real(tensor.type().data), "a tensor holds {} where integers are needed", name_of(tensor.type().data));
  return elements<std::int64_t>(tensor);
}

DataType type_attribute(const Layer& layer, std::string_view name, std::optional<DataType> fallback) {
  if (fallback && layer.integer(name, 0) == 0) return *fallback;
  const std::optional<DataType> data = graph::from_onnx(layer.integer(name));
  if (!data)
    throw Error(fmt::format("'{}' is {}, which is not supported", name, graph::onnx_type_name(layer.integer(name))));
  return *data;
}

std::function<std::string(const Layer&)> unsupported_type(std::string name) {
  return [attribute = std::move(name)](const Layer& layer) {
    const std::int64_t number = layer.integer(attribute, 0);
    return number == 0 || graph::from_onnx(number) ? "" : fmt::format("to {}", graph::onnx_type_name(number));
  };
}

std::string choice_of(const Layer& layer, std::string_view name, std::initializer_list<std::string_view> choices) {
  std::string choice = layer.text(name, std::string(*choices.begin()));
  require(std::ranges::count(choices, choice) > 0, "its {} '{}' is none of {}", name, choice, fmt::join(choices, ", "));
  return choice;
}

void set_result(Layer& layer, Shape shape) {
  layer.outputs.front().type = {layer.input(0).type.data, std::move(shape)};
}

Value constant_value(const Tensor& tensor) { return {"", tensor.type(), tensor}; }

Value scalar_value(float value) { return constant_value(Tensor::of_floats({}, {value})); }

}  // namespace kernlap::ops
