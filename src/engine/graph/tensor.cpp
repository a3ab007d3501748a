#include "kernlap/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/graph/elements.hpp"
#include "engine/graph/layer.hpp"

namespace kernlap {

std::size_t TensorType::count() const {
  constexpr std::size_t kMaxRank = 32;
  if (shape.size() > kMaxRank)
    throw Error(fmt::format("{} dimensions are over the limit of {}", shape.size(), kMaxRank));
  std::int64_t product = 1;  // Without the zeros, so that no stride overflows either.
  for (const std::int64_t size : shape) {
    if (size < 0) throw Error(fmt::format("the shape {} has a negative size", text()));
    if (size > graph::kMaxElements || (product *= std::max<std::int64_t>(size, 1)) > graph::kMaxElements)
      throw Error(fmt::format("the shape {} is too large: the limit is {} elements", text(), graph::kMaxElements));
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : product;
}

std::size_t TensorType::bytes() const { return (count() * graph::traits(data).bits + 7) / 8; }

std::string TensorType::text() const {
  return fmt::format("{}{}{}", data == DataType::float32 ? "" : fmt::format("{} ", graph::name_of(data)),
                     shape.empty() ? "scalar" : "", fmt::join(shape, "x"));
}

template <class Element>
Tensor::Tensor(TensorType type, std::vector<Element> values) : type_(std::move(type)) {
  if (values.size() != type_.count())
    throw Error(fmt::format("a tensor of {} needs {} values, not {}", type_.text(), type_.count(), values.size()));
  const auto owner = std::make_shared<const std::vector<Element>>(std::move(values));
  bytes_ = std::as_bytes(std::span(*owner));
  owner_ = owner;
}

Tensor Tensor::of_floats(Shape shape, std::vector<float> values) {
  return {{DataType::float32, std::move(shape)}, std::move(values)};
}

Tensor Tensor::of_integers(Shape shape, std::vector<std::int64_t> values) {
  return {{DataType::int64, std::move(shape)}, std::move(values)};
}

Tensor Tensor::of_bytes(TensorType type, std::span<const std::byte> bytes) {
  return graph::tensor_owning(std::move(type), {bytes.begin(), bytes.end()});
}

Tensor Tensor::sharing(TensorType type, std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  if (bytes.size() != type.bytes())
    throw Error(fmt::format("a tensor of {} needs {} bytes, not {}", type.text(), type.bytes(), bytes.size()));
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % TensorType{type.data}.bytes() != 0)
    throw Error(fmt::format("the bytes for a tensor of {} are not aligned", type.text()));
  Tensor tensor;
  tensor.type_ = std::move(type);
  tensor.owner_ = std::move(owner);
  tensor.bytes_ = bytes;
  return tensor;
}

std::span<const float> Tensor::floats() const {
  if (type_.data != DataType::float32)
    throw Error(fmt::format("a tensor holds {} where float32 is needed", graph::name_of(type_.data)));
  return {reinterpret_cast<const float*>(bytes_.data()), bytes_.size() / sizeof(float)};
}

std::span<const std::int64_t> Tensor::integers() const {
  if (type_.data != DataType::int64)
    throw Error(fmt::format("a tensor holds {} where int64 is needed", graph::name_of(type_.data)));
  return {reinterpret_cast<const std::int64_t*>(bytes_.data()), bytes_.size() / sizeof(std::int64_t)};
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result = *this;
  result.type_.shape = std::move(shape);
  if (result.type_.count() != type_.count())
    throw Error(fmt::format("{} cannot be reshaped to {}", type_.text(), result.type_.text()));
  return result;
}

}  // namespace kernlap
