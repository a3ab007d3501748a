// Arrays in the host's memory. Failures throw Error.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernlap/error.hpp"

namespace kernlap {

/// Only the first two appear unless you ask for the others, with Types::stored or by making such a tensor. A boolean
/// takes a byte. Integers of four bits go two to a byte, the first in its low half.
enum class DataType : std::uint8_t {
  float32,
  int64,
  float16,
  bfloat16,
  float64,
  boolean,
  int4,
  uint4,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  uint64
};

/// How a model's tensors reach you. Inside a network, each has the model's own type either way.
enum class Types : std::uint8_t {
  widened,  ///< Floats as float32, and integers and booleans as int64.
  stored    ///< As the model declares them.
};

namespace detail {
struct TensorOwner;
}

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
  /// Without a copy. `bytes` must be aligned for their type, and stay as they are while `owner` lives.
  static Tensor sharing(TensorType type, std::span<const std::byte> bytes, std::shared_ptr<const void> owner);

  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }

  /// Each lasts while a copy of the tensor does. The first two throw Error for a tensor of another data type.
  std::span<const float> floats() const;
  std::span<const std::int64_t> integers() const;
  std::span<const std::byte> bytes() const { return bytes_; }

  /// The same values, of which there must be as many as `shape` holds.
  Tensor reshaped(Shape shape) const;
  /// As ONNX's Cast: floats round to the nearest float or are cut toward zero, and integers wrap. NaN, and floats
  /// beyond 64 bits, count as the lowest int64.
  Tensor converted(DataType data) const;

 private:
  friend struct detail::TensorOwner;

  template <class Element>
  Tensor(TensorType type, std::vector<Element> values);

  TensorType type_{DataType::float32, {0}};
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
};

}  // namespace kernlap
