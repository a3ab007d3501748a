// Operators that only give a tensor another shape.
#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

void infer_reshape(Layer& layer) {
  const Shape wanted = list_in(layer.known(1));
  const Shape& old = layer.shape(0);
  Shape shape = wanted;
  for (std::size_t axis = 0; axis < shape.size() && layer.integer("allowzero", 0) == 0; ++axis) {
    require(shape[axis] != 0 || axis < old.size(), "its size 0 at axis {} has no size to copy", axis);
    if (shape[axis] == 0) shape[axis] = old[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const auto rest = static_cast<std::int64_t>(TensorType{DataType::float32, shape}.count());
    require(rest != 0 && product(old) % rest == 0, "{} cannot be reshaped to {}", text_of(old), fmt::join(wanted, "x"));
    *open = product(old) / rest;
  }
  set_result(layer, shape);
}

void infer_flatten(Layer& layer) {
  const Shape& shape = layer.shape(0);
  const std::int64_t given = layer.integer("axis", 1);
  const std::size_t axis = given == std::ssize(shape) ? shape.size() : axis_in(given, shape.size());
  set_result(layer, {product(shape, 0, axis), product(shape, axis)});
}

void infer_squeeze(Layer& layer) {
  Shape shape = layer.shape(0);
  const auto axes = list_from(layer, "axes", 1);
  for (const std::size_t axis : distinct_axes(axes.value_or(Shape()), shape.size())) {
    require(shape[axis] == 1, "axis {} of {} is not of size 1", axis, text_of(layer.shape(0)));
    shape[axis] = -1;
  }
  std::erase(shape, axes && !axes->empty() ? -1 : 1);
  set_result(layer, shape);
}

void infer_unsqueeze(Layer& layer) {
  Shape shape = layer.shape(0);
  const auto given = list_from(layer, "axes", 1);
  if (!given) throw Error("its axes are missing");
  std::vector<std::size_t> axes = distinct_axes(*given, shape.size() + given->size());
  std::ranges::sort(axes);
  for (const std::size_t axis : axes) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  set_result(layer, shape);
}

void infer_bit_cast(Layer& layer) {
  const DataType from = layer.input(0).type.data;
  const DataType to = type_attribute(layer, "to");
  require(graph::traits(from).bits == graph::traits(to).bits, "{} and {} differ in size", name_of(from), name_of(to));
  layer.outputs.front().type = {to, layer.shape(0)};
}

void infer_dropout(Layer& layer) {
  set_result(layer, layer.shape(0));
  if (layer.outputs.size() > 1)
    layer.outputs[1].type = {layer.opset < 10 ? layer.input(0).type.data : DataType::boolean, layer.shape(0)};
}

Terms lower_dropout(const Call& call) {
  const Term& x = call[0];
  const bool is_training = call.optional(2) && call[2].integer() != 0;
  const double ratio = !is_training ? 0 : call.optional(1) ? call[1].real() : 0.5;
  if (ratio == 0) return call.wants(1) ? Terms{x, call.filled(call.outputs[1].type, 1)} : Terms();
  require(ratio > 0 && ratio < 1, "its ratio is {}, and must be from 0 up to 1", ratio);
  Attributes attributes{{"dtype", graph::traits(DataType::float32).onnx}};
  if (call.has("seed")) attributes["seed"] = call.real("seed");
  const Term draws = x.op("RandomUniformLike", {}, attributes);
  const Term is_kept = draws.op("GreaterOrEqual", {draws.like(ratio)});
  return {is_kept.where(x * x.like(1 / (1 - ratio)), x.like(0)), is_kept};
}

}  // namespace

void add_views(Definitions& all) {
  const auto add = [&](const char* type, const char* attributes, void (*infer)(Layer&)) -> Definition& {
    return all.emplace_back(Definition{type, attributes, {.infer = infer, .is_view = true}});
  };
  add("BitCast", "to", infer_bit_cast).meaning.unsupported = unsupported_type("to");
  add("Dropout", "is_test ratio seed", infer_dropout).lower = lower_dropout;
  add("Flatten", "axis", infer_flatten);
  add("Identity", "", [](Layer& layer) { set_result(layer, layer.shape(0)); });
  add("Reshape", "allowzero shape", infer_reshape);
  add("Squeeze", "axes", infer_squeeze);
  add("Unsqueeze", "axes", infer_unsqueeze);
}

}  // namespace kernlap::ops
