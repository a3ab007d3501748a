#include "engine/kernels/window.hpp"

#include "engine/graph/layer.hpp"
#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr const char* kAxesAttribute = "kernlap.axes";

Shape window_attribute(const Layer& layer, const char* name, std::size_t count, std::int64_t least) {
  Shape values = layer.integers(name, Shape());
  if (values.empty()) values.assign(count, least);
  require(values.size() == count && std::ranges::min(values) >= least, "'{}' needs {} values of at least {}", name,
          count, least);
  require_modest(values, name);
  return values;
}

/// Reads the attributes, and has `complete` work out the rest of each axis.
template <class Complete>
WindowAxes read_window(const Layer& layer, const Shape& kernel, Complete complete) {
  const Shape& shape = layer.shape(0);
  require(shape.size() >= 3, "its input is {}, and needs a batch, channels and at least one more axis", text_of(shape));
  const std::size_t count = shape.size() - 2;
  require(kernel.size() == count && std::ranges::min(kernel) > 0, "its kernel of {} does not suit an input of {}",
          text_of(kernel), text_of(shape));
  require_modest(kernel, "kernel_shape");
  const Shape strides = window_attribute(layer, "strides", count, 1);
  const Shape dilations = window_attribute(layer, "dilations", count, 1);
  const Shape pads = window_attribute(layer, "pads", 2 * count, 0);
  std::string padding = layer.text("auto_pad", "");
  if (padding == "NOTSET") padding.clear();
  require(padding.empty() || padding == "VALID" || padding == "SAME_UPPER" || padding == "SAME_LOWER",
          "the auto_pad '{}' is unknown", padding);

  WindowAxes window(count);
  for (std::size_t index = 0; index < count; ++index) {
    WindowAxis& axis = window[index];
    axis = {shape[2 + index], 0, kernel[index], strides[index], dilations[index]};
    if (padding.empty()) std::tie(axis.pad_before, axis.pad_after) = std::pair(pads[index], pads[count + index]);
    complete(axis, index, padding);
    require(axis.output > 0, "its kernel of {} leaves nothing of an input of {}", text_of(kernel), text_of(shape));
    require(axis.output <= graph::kMaxElements &&
                axis.output * axis.stride + axis.reach() + std::abs(axis.pad_before) <= graph::kMaxElements,
            "its window reaches too far");
  }
  return window;
}

void share_padding(WindowAxis& axis, std::int64_t total, bool more_after) {
  total = std::max<std::int64_t>(total, 0);
  axis.pad_before = more_after ? total / 2 : total - total / 2;
  axis.pad_after = total - axis.pad_before;
}

}  // namespace

bool Window::is_pointwise() const {
  return std::ranges::all_of(std::array{height, width}, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.spread == 1 && axis.pad_before == 0 &&
           axis.output == axis.input;
  });
}

Shape windowed_shape(std::int64_t images, std::int64_t channels, const WindowAxes& axes) {
  Shape shape{images, channels};
  for (const WindowAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

Attributes window_attributes(std::span<const WindowAxis> axes) {
  return {{kAxesAttribute,
           Tensor::of_bytes({DataType::uint8, {static_cast<std::int64_t>(axes.size_bytes())}}, std::as_bytes(axes))}};
}

Window flat_window(const WindowAxes& axes) { return {axes.size() > 1 ? axes.front() : WindowAxis(), axes.back()}; }

WindowAxes sliding_axes(const Layer& layer, const Shape& kernel) {
  if (layer.has(kAxesAttribute)) {
    const auto bytes = std::get<Tensor>(layer.attributes.at(kAxesAttribute)).bytes();
    WindowAxes axes(bytes.size() / sizeof(WindowAxis));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(axes)).begin());
    return axes;
  }
  return read_window(layer, kernel, [&](WindowAxis& axis, std::size_t, const std::string& padding) {
    if (padding.starts_with("SAME")) {
      axis.output = divide_up(axis.input, axis.stride);
      return share_padding(axis, (axis.output - 1) * axis.stride + axis.reach() - axis.input, padding == "SAME_UPPER");
    }
    const bool rounds_up = layer.integer("ceil_mode", 0) != 0 && padding.empty();
    const std::int64_t room =
        axis.input + axis.pad_before + axis.pad_after - axis.reach() + (rounds_up ? axis.stride - 1 : 0);
    axis.output = room < 0 ? 0 : room / axis.stride + 1;
    if (rounds_up && (axis.output - 1) * axis.stride >= axis.input + axis.pad_before) --axis.output;
  });
}

WindowAxes transposed_axes(const Layer& layer, const Shape& kernel) {
  return read_window(layer, kernel, [&](WindowAxis& axis, std::size_t index, const std::string& padding) {
    const std::int64_t full = (axis.input - 1) * axis.stride + axis.reach() +
                              window_attribute(layer, "output_padding", kernel.size(), 0)[index];
    const Shape wanted = layer.integers("output_shape", Shape());
    require(wanted.empty() || wanted.size() >= kernel.size(), "'output_shape' is too short");
    require_modest(wanted, "output_shape");
    axis.output = full - axis.pad_before - axis.pad_after;
    if (!wanted.empty() || padding.starts_with("SAME")) {
      axis.output = wanted.empty() ? axis.input * axis.stride : wanted[wanted.size() - kernel.size() + index];
      share_padding(axis, full - axis.output, padding == "SAME_UPPER");
    }
    axis.pad_before = axis.reach() - 1 - axis.pad_before;
    axis.spread = std::exchange(axis.stride, 1);
  });
}

void describe_window(KernelCall& call, const Window& window, bool unrolled, Variation changed_by) {
  for (const auto& [axis, suffix] : {std::pair(window.height, "_H"), std::pair(window.width, "_W")}) {
    const auto give = [&, suffix = suffix](std::string name, std::int64_t value, bool is_constant = false) {
      name += suffix;
      is_constant ? void(call.define(name, value)) : void(call.size(name, value, Variation::any));
    };
    call.size(std::string("IN") + suffix, axis.input, changed_by);
    call.size(std::string("OUT") + suffix, axis.output, changed_by);
    give("KERNEL", axis.kernel, unrolled);
    give("STRIDE", axis.stride, unrolled);
    give("DILATION", axis.dilation);
    give("PAD", axis.pad_before);
    give("SPREAD", axis.spread, true);
  }
}

}  // namespace kernlap::ops
