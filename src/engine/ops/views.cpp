// Operators that only give a tensor another shape.
#include "engine/ops/built_in.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

void infer_reshape(Layer& layer) {
  const auto wanted = layer.known(1).integers();
  const Shape& old = layer.shape(0);
  Shape shape(wanted.begin(), wanted.end());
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

void infer_dropout(Layer& layer) {
  const auto is_zero = [&](std::size_t index) {
    return with_elements(layer.known(index), [](auto values) { return values.size() == 1 && values[0] == 0; });
  };
  require(!layer.has_input(2) || is_zero(2) || (layer.has_input(1) && is_zero(1)),
          "it is in training mode, where it drops values at random. Export the model for inference");
  set_result(layer, layer.shape(0));
  if (layer.outputs.size() < 2 || !layer.outputs[1]) return;
  const std::size_t count = layer.input(0).type.count();
  layer.outputs[1].constant = layer.opset < 10 ? tensor_of(layer.shape(0), std::vector<float>(count, 1))
                                               : tensor_of(layer.shape(0), std::vector<std::int64_t>(count, 1));
}

}  // namespace

void add_views(Registry& registry) {
  const auto add = [&](const char* type, void (*infer)(Layer&)) {
    registry.add(type, Operator{.infer = infer, .is_view = true});
  };
  add("Dropout", infer_dropout);
  add("Flatten", infer_flatten);
  add("Identity", [](Layer& layer) { set_result(layer, layer.shape(0)); });
  add("Reshape", infer_reshape);
  add("Squeeze", infer_squeeze);
  add("Unsqueeze", infer_unsqueeze);
}

}  // namespace kernlap::ops
