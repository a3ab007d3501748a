// The geometry that convolutions and pools share.
#pragma once

#include <array>

#include "engine/kernels/kernel_call.hpp"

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
  /// Where in the input a tap of a result lies, or -1 if it is in the padding.
  std::int64_t source(std::int64_t result, std::int64_t tap) const {
    const std::int64_t at = result * stride + tap * dilation - pad_before;
    return at >= 0 && at % spread == 0 && at / spread < input ? at / spread : -1;
  }
};

/// One of one dimension has a height of 1.
struct Window {
  WindowAxis height;
  WindowAxis width;

  std::int64_t taps() const { return height.kernel * width.kernel; }
  std::int64_t input_pixels() const { return height.input * width.input; }
  std::int64_t output_pixels() const { return height.output * width.output; }
  /// Whether each pixel of the result reads just the same pixel of the input.
  bool is_pointwise() const;
};

using WindowAxes = std::vector<WindowAxis>;

/// From a layer's first input and attributes. Throws Error if they do not fit.
WindowAxes sliding_axes(const Layer& layer, const Shape& kernel);
/// Those of the convolution, with its kernel reversed, which equals a ConvTranspose.
WindowAxes transposed_axes(const Layer& layer, const Shape& kernel);

Shape windowed_shape(std::int64_t images, std::int64_t channels, const WindowAxes& axes);
/// The attributes that give these axes to a Conv or pool that is a part of another operator.
Attributes window_attributes(std::span<const WindowAxis> axes);
/// Of one or two axes.
Window flat_window(const WindowAxes& axes);

/// Gives the kernel IN_H, OUT_H, KERNEL_H, STRIDE_H, DILATION_H, PAD_H and SPREAD_H, and the same for W. The kernel's
/// size and the stride are always constants with `unrolled`. The images' sizes are `changed_by` that variation.
void describe_window(KernelCall& call, const Window& window, bool unrolled, Variation changed_by = Variation::any);

}  // namespace kernlap::ops
