// Operators whose outputs are always known when the network is compiled.
#include <cmath>

#include "engine/graph/layer.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

Tensor value_attribute(const Layer& layer, const char* name) {
  const auto* tensor = std::get_if<Tensor>(&layer.attributes.find(name)->second);
  if (tensor == nullptr) throw Error(fmt::format("the attribute '{}' must be a tensor", name));
  return *tensor;
}

Tensor constant_of(const Layer& layer) {
  if (layer.has("value_float")) return Tensor::of_floats({}, {layer.real("value_float")});
  if (layer.has("value_int")) return Tensor::of_integers({}, {layer.integer("value_int")});
  if (layer.has("value_floats"))
    return Tensor::of_floats({std::ssize(layer.reals("value_floats"))}, layer.reals("value_floats"));
  if (layer.has("value_ints")) return list_tensor(layer.integers("value_ints"));
  if (layer.has("sparse_value")) return value_attribute(layer, "sparse_value");
  require(layer.has("value"), "it has no value that is numeric");
  return value_attribute(layer, "value");
}

Tensor filler(const Layer& layer) {
  Tensor value = layer.has("value") ? value_attribute(layer, "value") : Tensor::of_floats({}, {0});
  require(value.type().count() == 1, "its value must have one element");
  return value;
}

void infer_filled(Layer& layer) { layer.outputs.front().type = {filler(layer).type().data, list_in(layer.known(0))}; }

std::vector<Tensor> fold_filled(const Layer& layer) {
  return {apply(expansion({}, layer.outputs.front().type.shape), filler(layer).reshaped({}))};
}

void infer_range(Layer& layer) {
  const DataType data = common_type(layer.inputs);
  for (const std::size_t input : {0, 1, 2})
    require(layer.known(input).type().count() == 1, "its start, limit and delta must each be one number");
  const auto number = [&](std::size_t input) -> long double {
    return is_real(data) ? elements<double>(layer.known(input)).front()
                         : static_cast<long double>(elements<std::int64_t>(layer.known(input)).front());
  };
  require(number(2) != 0, "its delta is 0");
  // In float32 for floats, so that 0 to 0.3 by 0.1 has three.
  const long double steps = (number(1) - number(0)) / number(2);
  const long double count =
      std::ceil(graph::traits(data).bits <= 32 && is_real(data) ? static_cast<float>(steps) : steps);
  require(count <= graph::kMaxElements, "it would have {} elements, and the limit is {}", count, graph::kMaxElements);
  layer.outputs.front().type = {data, {count > 0 ? static_cast<std::int64_t>(count) : 0}};
}

std::vector<Tensor> fold_range(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  const auto steps = [&]<class Number>(Number) {
    const Number start = elements<Number>(layer.known(0)).front();
    const Number delta = elements<Number>(layer.known(2)).front();
    std::vector<Number> values(type.count());
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = start + static_cast<Number>(index) * delta;
    return tensor_from(type, values);
  };
  return {is_real(type.data) ? steps(double{}) : steps(std::uint64_t{})};
}

void infer_shape(Layer& layer) {
  const Shape& shape = layer.shape(0);
  const std::int64_t rank = std::ssize(shape);
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t begin = clamped(layer.integer("start", 0));
  const std::int64_t end = std::max(begin, clamped(layer.integer("end", rank)));
  layer.outputs.front().constant = Tensor::of_integers({end - begin}, {shape.begin() + begin, shape.begin() + end});
}

}  // namespace

void add_constants(Definitions& all) {
  all.push_back({"Constant",
                 "sparse_value value value_float value_floats value_int value_ints value_string value_strings",
                 {.infer = [](Layer& layer) { layer.outputs.front().constant = constant_of(layer); },
                  .unsupported =
                      [](const Layer& layer) {
                        return layer.has("value_string") || layer.has("value_strings") ? "of string" : "";
                      }}});
  all.push_back({"ConstantOfShape", "value", {infer_filled, fold_filled}});
  all.push_back({"Range", "stash_type", {infer_range, fold_range}});
  all.push_back({"Shape", "end start", {infer_shape}});
  all.push_back({"Size", "", {[](Layer& layer) {
                   layer.outputs.front().constant = Tensor::of_integers({}, {product(layer.shape(0))});
                 }}});
}

}  // namespace kernlap::ops
