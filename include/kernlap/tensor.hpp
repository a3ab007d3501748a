// Arrays in the host's memory. Failures throw Error.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernlap/error.hpp"

namespace kernlap {

enum class DataType : std::uint8_t { float32, int64 };

/// Outermost first. A scalar's is empty.
using Shape = std::vector<std::int64_t>;

struct KERNLAP_API TensorType {
  DataType data = DataType::float32;
  Shape shape = {};

  /// Throws Error for a negative size, over 32 dimensions, or over two billion elements.
  std::size_t count() const;
  std::size_t bytes() const;
  /// "1x3x224x224", "scalar" or "int64 4".
  std::string text() const;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// Row-major values that never change, so copies share them and any thread may read them.
class KERNLAP_API Tensor {
 public:
  /// Has no elements.
  Tensor() = default;
  static Tensor of_floats(Shape shape, std::vector<float> values);
  static Tensor of_integers(Shape shape, std::vector<std::int64_t> values);
  static Tensor of_bytes(TensorType type, std::span<const std::byte> bytes);

  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }

  /// Each lasts while a copy of the tensor does. The first two throw Error for a tensor of the other data type.
  std::span<const float> floats() const;
  std::span<const std::int64_t> integers() const;
  std::span<const std::byte> bytes() const { return bytes_; }

  /// The same values, of which there must be as many as `shape` holds.
  Tensor reshaped(Shape shape) const;

 private:
  template <class Element>
  Tensor(TensorType type, std::vector<Element> values);

  TensorType type_{DataType::float32, {0}};
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
};

}  // namespace kernlap
