#include "engine/ops/cast.hpp"

#include <cmath>

#include "engine/graph/element_types.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

const graph::ElementType& cast_target(const Layer& layer) { return graph::element_type(layer.integer("to")); }

std::string unsupported_cast(const Layer& layer) {
  return cast_target(layer).held_as ? "" : fmt::format("to {}", cast_target(layer).name);
}

std::vector<Tensor> fold_cast(const Layer& layer) {
  const graph::ElementType& target = cast_target(layer);
  if (target.held_as == DataType::float32) return {cast(layer.known(0), DataType::float32)};
  std::vector<std::int64_t> values;
  if (target.name == "bool") {
    with_elements(layer.known(0), [&](auto elements) {
      for (const auto element : elements) values.push_back(element != 0 ? 1 : 0);
    });
  } else {
    const Tensor whole = cast(layer.known(0), DataType::int64);
    for (const std::int64_t value : whole.integers()) values.push_back(target.narrowed(value));
  }
  return {tensor_of(layer.shape(0), std::move(values))};
}

}  // namespace

Tensor cast(const Tensor& tensor, DataType data) {
  if (tensor.type().data == data) return tensor;
  if (data == DataType::float32)
    return Tensor::of_floats(tensor.shape(), {tensor.integers().begin(), tensor.integers().end()});
  std::vector<std::int64_t> values;
  for (const float value : tensor.floats())
    values.push_back(std::fabs(value) < 0x1p63F ? static_cast<std::int64_t>(value) : INT64_MIN);
  return Tensor::of_integers(tensor.shape(), std::move(values));
}

void add_cast(Registry& registry) {
  const auto infer = [](Layer& layer) {
    layer.outputs.front().type = {cast_target(layer).held_as.value_or(DataType::float32), layer.shape(0)};
  };
  add_operator(registry, "Cast", {infer, fold_cast, unsupported_cast}, elementwise("x0"));
}

}  // namespace kernlap::ops
