// Operators whose outputs are always known when the network is compiled.
#include "engine/ops/built_in.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

Tensor value_attribute(const Layer& layer, Tensor fallback) {
  if (!layer.has("value")) return fallback;
  const auto* tensor = std::get_if<Tensor>(&layer.attributes.find("value")->second);
  if (tensor == nullptr) throw Error("the attribute 'value' must be a tensor");
  return *tensor;
}

Tensor constant_of(const Layer& layer) {
  const auto list = [](auto values) { return tensor_of({std::ssize(values)}, values); };
  if (layer.has("value_float")) return Tensor::of_floats({}, {layer.real("value_float")});
  if (layer.has("value_int")) return Tensor::of_integers({}, {layer.integer("value_int")});
  if (layer.has("value_floats")) return list(layer.reals("value_floats"));
  if (layer.has("value_ints")) return list(layer.integers("value_ints"));
  require(layer.has("value"), "it has no value that is dense and numeric");
  return value_attribute(layer, {});
}

Tensor filler(const Layer& layer) {
  Tensor value = value_attribute(layer, Tensor::of_floats({}, {0}));
  require(value.type().count() == 1, "its value must have one element");
  return value;
}

void infer_filled(Layer& layer) {
  const auto shape = layer.known(0).integers();
  layer.outputs.front().type = {filler(layer).type().data, {shape.begin(), shape.end()}};
}

std::vector<Tensor> fold_filled(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  return {with_elements(filler(layer),
                        [&](auto value) { return tensor_of(type.shape, std::vector(type.count(), value[0])); })};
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

void add_constants(Registry& registry) {
  registry.add("Constant", Operator{[](Layer& layer) { layer.outputs.front().constant = constant_of(layer); }});
  registry.add("ConstantOfShape", Operator{infer_filled, fold_filled});
  registry.add("Shape", Operator{infer_shape});
}

}  // namespace kernlap::ops
