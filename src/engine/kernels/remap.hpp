// Copying in which each axis of the result decides, by itself, a part of where an element comes from. That covers
// slices, transposes, broadcasts, padding, gathers and nearest resizing, on the host and on a device.
#pragma once

#include "engine/kernels/kernel_call.hpp"

namespace kernlap::ops {

struct Remap {
  static constexpr std::int32_t kFill = -1;

  struct Axis {
    std::int64_t size = 1;
    std::int64_t stride = 0;  ///< In the source.
    /// For each position, the source's, or kFill. Empty if they are the same.
    std::vector<std::int32_t> picks = {};
  };

  std::int64_t start = 0;
  std::vector<Axis> axes;

  Shape shape() const;
};

/// Takes every element, in order.
Remap whole(const Shape& shape);
/// Broadcasts.
Remap expansion(const Shape& from, const Shape& to);
/// The same elements with the fewest axes, and at least one.
Remap simplified(Remap remap);

/// For each element of the result, its position in the source, or kFill.
std::vector<std::int32_t> positions(const Remap& remap);

/// What a layer that remaps its first input must read and write.
std::size_t remapped_bytes(const Layer& layer);

Tensor apply(const Remap& remap, const Tensor& source, const std::optional<Tensor>& fill = {});
/// It converts the elements if the two types differ. `fill` has the source's.
void launch_remap(Step& step, const Remap& remap, Array source, Array target, std::optional<Array> fill = {});

/// Where both have one type, makes it the unsigned one of its size: copying then keeps every bit, and types share
/// programs.
void copy_as_bits(Array& source, Array& target);

}  // namespace kernlap::ops
