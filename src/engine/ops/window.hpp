// The geometry that convolutions and pools share.
#pragma once

#include <array>

#include "engine/ops/kernel_call.hpp"

namespace kernlap::ops {

struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
  std::int64_t spread = 1;  ///< The input is seen with spread - 1 zeros between its elements.

  std::int64_t reach() const { return (kernel - 1) * dilation + 1; }
};

/// One of one dimension has a height of 1.
struct Window {
  WindowAxis height;
  WindowAxis width;

  std::int64_t taps() const { return height.kernel * width.kernel; }
  std::int64_t input_pixels() const { return height.input * width.input; }
  std::int64_t output_pixels() const { return height.output * width.output; }
  /// For an input of `rank` dimensions.
  Shape output_shape(std::int64_t images, std::int64_t channels, std::size_t rank) const;
};

/// For Operator::unsupported.
std::string unsupported_window(const Layer& layer);

/// From a layer's first input and attributes. Throws Error if they do not fit.
Window sliding_window(const Layer& layer, const Shape& kernel);
/// That of the convolution, with its kernel reversed, which equals a ConvTranspose.
Window transposed_window(const Layer& layer, const Shape& kernel);

/// Gives the kernel IN_H, OUT_H, KERNEL_H, STRIDE_H, DILATION_H, PAD_H and SPREAD_H, and the same for W. The kernel's
/// size and the stride are always constants with `unrolled`.
void describe_window(KernelCall& call, const Window& window, bool unrolled);

}  // namespace kernlap::ops
