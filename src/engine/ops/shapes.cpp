#include "engine/ops/shapes.hpp"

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
  const auto list = layer.known(input).integers();
  return std::vector(list.begin(), list.end());
}

void require_modest(std::span<const std::int64_t> numbers, std::string_view name) {
  for (const std::int64_t number : numbers)
    require(number >= -graph::kMaxElements && number <= graph::kMaxElements, "{} in '{}' is too large", number, name);
}

void require_floats(const Layer& layer) {
  for (const Value& input : layer.inputs)
    require(input.type.data == DataType::float32, "its input '{}' must be float32", input.name);
}

void set_result(Layer& layer, Shape shape) {
  layer.outputs.front().type = {layer.input(0).type.data, std::move(shape)};
}

Value scalar_value(float value) { return {"", {}, Tensor::of_floats({}, {value})}; }

}  // namespace kernlap::ops
