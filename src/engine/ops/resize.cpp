#include <cmath>

#include "engine/graph/layer.hpp"
#include "engine/kernels/kernel_call.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/cubic.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kResampleSource =
#include "resample.cl.inc"
    ;

struct Stretch {
  std::int64_t length = 0;
  std::int64_t new_length = 0;
  double exact_length = 0;  ///< The scale times `length`, before rounding.
  double crop_begin = 0;
  double crop_end = 1;

  double scale() const { return exact_length / static_cast<double>(length); }
  bool changes_nothing() const {
    return exact_length == static_cast<double>(length) && crop_begin == 0 && crop_end == 1;
  }
};

std::string coordinate_mode(const Layer& layer) {
  return layer.opset < 11 ? "asymmetric" : layer.text("coordinate_transformation_mode", "half_pixel");
}

void stretch_by_scales(const std::vector<Stretch*>& chosen, std::span<const float> scales) {
  require(scales.size() == chosen.size(), "it needs {} scales, not {}", chosen.size(), scales.size());
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    Stretch& axis = *chosen[index];
    axis.exact_length = scales[index] * static_cast<double>(axis.length);
    require(scales[index] > 0 && axis.exact_length <= graph::kMaxElements, "the scale {} is out of range",
            scales[index]);
    axis.new_length = static_cast<std::int64_t>(static_cast<float>(axis.exact_length));  // So that 0.7 of 10 is 7.
  }
}

void stretch_to_sizes(const std::vector<Stretch*>& chosen, std::span<const std::int64_t> sizes,
                      const std::string& policy) {
  require(sizes.size() == chosen.size(), "it needs {} sizes, not {}", chosen.size(), sizes.size());
  require_modest(sizes, "sizes");
  std::vector<double> scales;
  for (Stretch* axis : chosen) {
    axis->new_length = sizes[scales.size()];
    require(axis->length > 0 || axis->new_length == 0, "it cannot stretch an empty axis");
    axis->exact_length = static_cast<double>(axis->new_length);
    scales.push_back(axis->length > 0 ? axis->scale() : 1);
  }
  if (policy == "stretch") return;
  require(policy == "not_larger" || policy == "not_smaller", "the policy '{}' is unknown", policy);
  for (Stretch* axis : chosen) {
    axis->exact_length = (policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales)) *
                         static_cast<double>(axis->length);
    axis->new_length = std::llround(axis->exact_length);
  }
}

std::vector<Stretch> stretches(const Layer& layer) {
  std::vector<Stretch> axes;
  for (const std::int64_t size : layer.shape(0)) axes.push_back({size, size, static_cast<double>(size)});
  std::vector<Stretch*> chosen;
  for (const std::size_t axis : distinct_axes(layer.integers("axes", first_axes(axes.size())), axes.size()))
    chosen.push_back(&axes[axis]);

  const auto is_given = [&](std::size_t input) {
    return layer.has_input(input) && layer.input(input).type.count() > 0;
  };
  const std::size_t scales = layer.opset < 11 ? 1 : 2;
  require(is_given(scales) != is_given(3), "it needs either scales or sizes");
  if (is_given(scales)) {
    stretch_by_scales(chosen, elements<float>(layer.known(scales)));
  } else {
    stretch_to_sizes(chosen, list_in(layer.known(3)), layer.text("keep_aspect_ratio_policy", "stretch"));
  }
  if (coordinate_mode(layer) != "tf_crop_and_resize") return axes;
  const auto region = elements<double>(layer.known(1));
  require(region.size() == 2 * chosen.size(), "its roi needs {} values, not {}", 2 * chosen.size(), region.size());
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    chosen[index]->crop_begin = region[index];
    chosen[index]->crop_end = region[chosen.size() + index];
  }
  return axes;
}

/// Where a position of the result lies in the source. Empty if a crop leaves the source there.
std::optional<double> source_position(const std::string& mode, const Stretch& axis, std::int64_t position) {
  const auto at = static_cast<double>(position);
  const auto length = static_cast<double>(axis.length);
  const auto unscaled = [&](double value) { return value * length / axis.exact_length; };
  const double fraction = axis.new_length > 1 ? at / static_cast<double>(axis.new_length - 1) : 0.5;
  if (mode == "half_pixel") return unscaled(at + 0.5) - 0.5;
  if (mode == "asymmetric") return unscaled(at);
  if (mode == "pytorch_half_pixel") return axis.new_length > 1 ? unscaled(at + 0.5) - 0.5 : 0;
  if (mode == "tf_half_pixel_for_nn") return unscaled(at + 0.5);
  if (mode == "align_corners") return position == 0 ? 0 : at * (length - 1) / (axis.exact_length - 1);
  if (mode == "half_pixel_symmetric")
    return (length - unscaled(static_cast<double>(axis.new_length))) / 2 + unscaled(at + 0.5) - 0.5;
  require(mode == "tf_crop_and_resize", "the coordinate transformation '{}' is unknown", mode);
  const double cropped = (axis.crop_begin + fraction * (axis.crop_end - axis.crop_begin)) * (length - 1);
  return cropped >= 0 && cropped <= length - 1 ? std::optional(cropped) : std::nullopt;
}

std::int32_t inside(const Stretch& axis, double position) {
  return static_cast<std::int32_t>(std::clamp(position, 0.0, static_cast<double>(axis.length - 1)));
}

/// In float32, as the scales are: 1 / 0.2 must be 5.
float rounded(const std::string& rule, float position) {
  if (rule == "round_prefer_floor") return std::ceil(position - 0.5F);
  if (rule == "round_prefer_ceil") return std::floor(position + 0.5F);
  require(rule == "floor" || rule == "ceil", "the nearest mode '{}' is unknown", rule);
  return rule == "floor" ? std::floor(position) : std::ceil(position);
}

Remap nearest_remap(const Layer& layer) {
  const std::string mode = coordinate_mode(layer);
  Remap remap = whole(layer.shape(0));
  auto target = remap.axes.begin();
  for (const Stretch& axis : stretches(layer)) {
    const std::string rule = layer.opset >= 11  ? layer.text("nearest_mode", "round_prefer_floor")
                             : axis.scale() < 1 ? "ceil"
                                                : "floor";
    target->size = axis.new_length;
    for (std::int64_t index = 0; index < axis.new_length && !axis.changes_nothing(); ++index) {
      const auto position = source_position(mode, axis, index);
      target->picks.push_back(position ? inside(axis, rounded(rule, static_cast<float>(*position))) : Remap::kFill);
    }
    ++target;
  }
  return remap;
}

/// A triangle or cubic around each position, which antialiasing widens.
struct Taps {
  Taps(const Layer& layer, const Stretch& axis) {
    const std::string mode = coordinate_mode(layer);
    const bool is_cubic = layer.text("mode") == "cubic";
    const double slope = layer.real("cubic_coeff_a", -0.75F);
    const double widening = layer.integer("antialias", 0) != 0 ? std::max(1 / axis.scale(), 1.0) : 1;
    const double reach = widening * (is_cubic ? 2 : 1);
    const bool excludes_outside = layer.integer("exclude_outside", 0) != 0;
    count = static_cast<std::int64_t>(std::ceil(2 * reach));
    sources.resize(axis.new_length * count, -1);
    weights.resize(sources.size());
    for (std::int64_t index = 0; index < axis.new_length; ++index) {
      const auto centre = source_position(mode, axis, index);
      if (!centre) continue;
      const std::span row = std::span(weights).subspan(index * count, count);
      double total = 0;
      for (std::int64_t tap = 0; tap < count; ++tap) {
        const double position = std::floor(*centre - reach) + static_cast<double>(1 + tap);
        const std::int32_t source = sources[index * count + tap] = inside(axis, position);
        if (excludes_outside && source != position) continue;
        const double distance = std::abs(position - *centre) / widening;
        total += row[tap] = is_cubic ? cubic_weight(distance, slope) : std::max(1 - distance, 0.0);
      }
      for (double& weight : row) weight /= total;
      if (total == 0) std::ranges::fill(row, 1 / static_cast<double>(count));  // All are the edge's value.
    }
  }

  std::int64_t count = 0;
  std::vector<std::int32_t> sources;
  std::vector<double> weights;
};

/// One axis after another.
void prepare_interpolation(Step& step, const std::vector<Stretch>& axes) {
  const Layer& layer = step.layer();
  Shape shape = layer.shape(0);
  Array source = input_array(step, 0);
  const DataType precise = source.data == DataType::float64 ? source.data : DataType::float32;
  for (std::size_t index = axes.size(); index-- > 0;) {
    const Stretch& axis = axes[index];
    if (axis.changes_nothing()) continue;
    shape[index] = axis.new_length;
    const bool is_last = std::ranges::all_of(std::span(axes).first(index), &Stretch::changes_nothing);
    const Array target = is_last ? result_array(step) : scratch_array(step, precise, product(shape));
    const Taps taps(layer, axis);
    KernelCall call(step, "resample");
    call.input("x", source).input("sources", upload_indices(step, taps.sources)).output("y", target);
    call.input("weights", {step.constant(tensor_from({precise, {std::ssize(taps.weights)}}, taps.weights)), precise});
    const bool along_columns = product(shape, index + 1) == 1;
    const std::int64_t columns = product(shape, along_columns ? index : index + 1);
    call.define("ALONG_COLUMNS", along_columns).define("ROUNDS", !is_real(target.data));
    call.scalar("OUTSIDE", layer.real("extrapolation_value", 0));
    call.size("TAPS", taps.count);
    call.size("LENGTH", axis.length);
    call.size("NEW_LENGTH", axis.new_length);
    call.launch_for_each(kResampleSource, product(shape) / columns, columns);
    source = target;
  }
}

void infer_resize(Layer& layer) {
  Shape shape;
  for (const Stretch& axis : stretches(layer)) shape.push_back(axis.new_length);
  set_result(layer, shape);
}

void prepare_resize(Step& step) {
  const Layer& layer = step.layer();
  const std::vector<Stretch> axes = stretches(layer);
  if (layer.text("mode", "nearest") != "nearest" && !std::ranges::all_of(axes, &Stretch::changes_nothing))
    return prepare_interpolation(step, axes);
  const Tensor outside =
      Tensor::of_floats({}, {layer.real("extrapolation_value", 0)}).converted(layer.input(0).type.data);
  launch_remap(step, nearest_remap(layer), input_array(step, 0), result_array(step),
               array_of(step, constant_value(outside)));
}

Terms lower_upsample(const Call& call) {
  std::vector<float> scales{1, 1, call.real("height_scale", 1), call.real("width_scale", 1)};
  scales = call.reals("scales", scales);
  const Term given = call.optional(1) ? call[1] : call.constant(Tensor::of_floats({std::ssize(scales)}, scales));
  const bool is_nearest = choice_of(call, "mode", {"nearest", "linear", "bilinear"}) == "nearest";
  return {call[0].op("Resize", {{}, given},
                     {{"mode", is_nearest ? "nearest" : "linear"},
                      {"coordinate_transformation_mode", "asymmetric"},
                      {"nearest_mode", "floor"}})};
}

}  // namespace

void add_resize(Definitions& all) {
  const auto unsupported = [](const Layer& layer) {
    const std::string mode = layer.text("mode", "nearest");
    return mode == "nearest" || mode == "linear" || mode == "cubic" ? "" : fmt::format("in the mode '{}'", mode);
  };
  const auto bytes = [](const Layer& layer) {
    return layer.text("mode", "nearest") != "nearest" ? layer.input(0).type.bytes() + layer.result().type.bytes()
                                                      : remapped_bytes(layer);
  };
  all.push_back({"Resize",
                 "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
                 "keep_aspect_ratio_policy mode nearest_mode",
                 {.infer = infer_resize, .unsupported = unsupported, .bytes = bytes},
                 {.prepare = prepare_resize}});
  all.push_back(composed("Upsample", "height_scale mode scales width_scale", lower_upsample));
}

}  // namespace kernlap::ops
