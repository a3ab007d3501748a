// Operators that are a remap of their first input.
#include <numeric>

#include "engine/kernels/remap.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

/// For the output with this index.
using Describe = Remap (*)(const Layer& layer, std::size_t output);

Remap describe_transpose(const Layer& layer, std::size_t /*output*/) {
  const Remap source = whole(layer.shape(0));
  Shape reversed = first_axes(source.axes.size());
  std::ranges::reverse(reversed);
  Remap remap;
  for (const std::size_t axis : distinct_axes(layer.integers("perm", reversed), source.axes.size()))
    remap.axes.push_back(source.axes[axis]);
  require(remap.axes.size() == source.axes.size(), "'perm' must name all {} axes", source.axes.size());
  return remap;
}

Remap describe_expand(const Layer& layer, std::size_t /*output*/) {
  return expansion(layer.shape(0), broadcast(layer.shape(0), list_in(layer.known(1))));
}

Remap describe_slice(const Layer& layer, std::size_t /*output*/) {
  Remap remap = whole(layer.shape(0));
  const auto starts = list_from(layer, "starts", 1);
  const auto ends = list_from(layer, "ends", 2);
  if (!starts || !ends) throw Error("its starts or ends are missing");
  const auto axes = distinct_axes(list_from(layer, "axes", 3).value_or(first_axes(starts->size())), remap.axes.size());
  const Shape steps = list_from(layer, "steps", 4).value_or(Shape(axes.size(), 1));
  require(starts->size() == axes.size() && ends->size() == axes.size() && steps.size() == axes.size(),
          "its starts, ends, axes and steps differ in length");
  for (std::size_t index = 0; index < axes.size(); ++index) {
    Remap::Axis& axis = remap.axes[axes[index]];
    require(steps[index] != 0, "a step is 0");
    if (axis.size == 0) continue;
    const std::int64_t step = std::clamp(steps[index], -axis.size, axis.size);
    const auto clamped = [&](std::int64_t position, std::int64_t lowest) {
      return std::clamp(position < 0 ? position + axis.size : position, lowest, step > 0 ? axis.size : axis.size - 1);
    };
    const std::int64_t start = clamped((*starts)[index], 0);
    const std::int64_t end = clamped((*ends)[index], step > 0 ? 0 : -1);
    remap.start += start * axis.stride;
    axis = {divide_up(std::max<std::int64_t>(step > 0 ? end - start : start - end, 0), std::abs(step)),
            axis.stride * step};
  }
  return remap;
}

Remap describe_split(const Layer& layer, std::size_t output) {
  Remap remap = whole(layer.shape(0));
  Remap::Axis& axis = remap.axes[axis_in(layer.integer("axis", 0), remap.axes.size())];
  const std::int64_t parts = std::ssize(layer.outputs);
  Shape sizes = list_from(layer, "split", 1).value_or(Shape());
  if (sizes.empty()) {
    require(layer.integer("num_outputs", parts) == parts, "'num_outputs' is not its number of outputs");
    const std::int64_t most = divide_up(axis.size, parts);
    for (std::int64_t part = 0; part < parts; ++part)
      sizes.push_back(std::clamp<std::int64_t>(axis.size - part * most, 0, most));
  }
  require_modest(sizes, "split");
  require(std::ssize(sizes) == parts && std::ranges::min(sizes) >= 0 &&
              std::reduce(sizes.begin(), sizes.end()) == axis.size,
          "it cannot split {} into {} parts of {}", axis.size, parts, fmt::join(sizes, ", "));
  remap.start = std::reduce(sizes.begin(), sizes.begin() + static_cast<std::ptrdiff_t>(output)) * axis.stride;
  axis.size = sizes[output];
  return remap;
}

/// What goes before and after each axis.
std::vector<std::pair<std::int64_t, std::int64_t>> paddings(const Layer& layer) {
  const std::size_t rank = layer.shape(0).size();
  const auto axes = distinct_axes(list_from(layer, "axes", 3).value_or(first_axes(rank)), rank);
  const Shape pads = list_from(layer, "pads", 1).value_or(Shape());
  require(pads.size() == 2 * axes.size(), "it needs {} pads, not {}", 2 * axes.size(), pads.size());
  require_modest(pads, "pads");
  std::vector<std::pair<std::int64_t, std::int64_t>> result(rank);
  for (std::size_t index = 0; index < axes.size(); ++index)
    result[axes[index]] = {pads[index], pads[axes.size() + index]};
  return result;
}

void infer_pad(Layer& layer) {
  Shape shape = layer.shape(0);
  const auto pads = paddings(layer);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += pads[axis].first + pads[axis].second;
  set_result(layer, shape);
  layer.inputs.resize(std::max<std::size_t>(layer.inputs.size(), 3));
  if (layer.has("value")) layer.inputs[2] = scalar_value(layer.real("value"));
  Value& fill = layer.inputs[2];
  const DataType data = layer.input(0).type.data;
  if (!fill || fill.type.count() == 0) fill = scalar_value(0);
  if (fill.constant) fill = constant_value(fill.constant->converted(data));
  require(fill.type.count() == 1 && fill.type.data == data,
          "its constant value must be one element of the data's type");
}

/// Where `position` falls in an axis of `size` that is continued on both sides.
std::int64_t continued(std::int64_t position, std::int64_t size, const std::string& mode) {
  const auto cycled = [&](std::int64_t period) { return (position % period + period) % period; };
  if (position >= 0 && position < size) return position;
  require(size > 0, "it has no values to repeat");
  if (mode == "wrap") return cycled(size);
  if (mode == "edge" || size == 1) return position < 0 ? 0 : size - 1;
  return size - 1 - std::abs(cycled(2 * size - 2) - (size - 1));
}

Remap describe_pad(const Layer& layer, std::size_t /*output*/) {
  const std::string mode = layer.text("mode", "constant");
  require(mode == "constant" || mode == "edge" || mode == "reflect" || mode == "wrap", "the mode '{}' is unknown",
          mode);
  Remap remap = whole(layer.shape(0));
  auto axis = remap.axes.begin();
  for (const auto& [before, after] : paddings(layer)) {
    // Negative pads cut first.
    const std::int64_t cut = std::max<std::int64_t>(-before, 0);
    const std::int64_t left = axis->size - cut + std::min<std::int64_t>(after, 0);
    axis->size += before + after;
    for (std::int64_t index = 0; index < axis->size && (before != 0 || after != 0); ++index) {
      const std::int64_t position = index - before - cut;
      const bool is_filled = mode == "constant" && (position < 0 || position >= left);
      axis->picks.push_back(is_filled ? Remap::kFill
                                      : static_cast<std::int32_t>(cut + continued(position, left, mode)));
    }
    ++axis;
  }
  return remap;
}

std::vector<Tensor> fold_remaps(const Layer& layer, Describe describe) {
  std::vector<Tensor> results;
  for (const Value& output : layer.outputs) {
    const std::optional<Tensor> fill = layer.type == "Pad" ? layer.input(2).constant : std::nullopt;
    results.push_back(apply(describe(layer, results.size()), layer.known(0), fill).reshaped(output.type.shape));
  }
  return results;
}

void prepare_remaps(Step& step, Describe describe) {
  const Layer& layer = step.layer();
  for (std::size_t index = 0; index < layer.outputs.size(); ++index) {
    if (!layer.outputs[index] || layer.outputs[index].constant) continue;
    launch_remap(step, describe(layer, index), input_array(step, 0), output_array(step, layer.outputs[index]),
                 layer.type == "Pad" ? std::optional(input_array(step, 2)) : std::nullopt);
  }
}

/// The outputs have the remaps' own shapes.
template <Describe kDescribe>
Definition remapping(const char* type, const char* attributes) {
  const auto infer = [](Layer& layer) {
    for (std::size_t index = 0; index < layer.outputs.size(); ++index)
      layer.outputs[index].type = {layer.input(0).type.data, kDescribe(layer, index).shape()};
  };
  return {type,
          attributes,
          {.infer = infer,
           .fold = [](const Layer& layer) { return fold_remaps(layer, kDescribe); },
           .bytes = remapped_bytes},
          {.prepare = [](Step& step) { prepare_remaps(step, kDescribe); }},
          {},
          [](const Layer& layer, std::size_t output) { return std::optional(kDescribe(layer, output)); }};
}

}  // namespace

void add_movements(Definitions& all) {
  all.push_back(remapping<describe_expand>("Expand", ""));
  all.emplace_back(remapping<describe_pad>("Pad", "mode pads value")).meaning.infer = infer_pad;
  all.push_back(remapping<describe_slice>("Slice", "axes ends starts"));
  all.push_back(remapping<describe_split>("Split", "axis num_outputs split"));
  all.push_back(remapping<describe_transpose>("Transpose", "perm"));
}

}  // namespace kernlap::ops
