#include "engine/ops/channels_last.hpp"

#include "engine/ops/built_in.hpp"
#include "engine/units/unit_product.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kToChannelsLastSource =
#include "to_channels_last.cl.inc"
    ;
constexpr std::string_view kWindowLastSource =
#include "window_last.cl.inc"
    ;

void infer_conversion(Layer& layer) {
  Shape shape = layer.shape(0);
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  shape.back() = round_up(shape.back(), Rows::kRun);
  layer.outputs.front().type = {DataType::float16, shape};
}

void prepare_conversion(Step& step) {
  const Shape& shape = step.layer().shape(0);
  const std::int64_t runs = divide_up(shape[1], Rows::kRun);
  KernelCall call(step, "to_channels_last");
  call.input("x", input_array(step, 0))
      .output("y", result_array(step))
      .define("CHANNELS", shape[1])
      .define("RUNS", runs);
  call.launch_for_each(kToChannelsLastSource, shape[0] * runs, product(shape, 2), Variation::any);
}

void infer_windows(Layer& layer) {
  Shape shape{layer.shape(0).front()};
  for (const WindowAxis& axis : sliding_axes(layer, {})) shape.push_back(axis.output);
  shape.push_back(layer.has_input(1) ? layer.shape(1).front() : layer.shape(0).back());
  set_result(layer, shape);
}

std::int64_t result_pixels(const Layer& layer) {
  const Shape& shape = layer.outputs.front().type.shape;
  return product(shape, 0, shape.size() - 1);
}

double operations_of_last(const Layer& layer) {
  return 2 * static_cast<double>(product(layer.shape(1))) * static_cast<double>(result_pixels(layer));
}

std::vector<Layer> chain_of_last(const Layer& layer) {
  return layer.has_input(2) ? chain_after(layer, "x0 + x1", {layer.input(2)}) : layer.detail.fused;
}

/// Filters x taps x `channels`, of which those beyond a filter's own are zeros.
Remap weights_by_taps(const Shape& weights, std::int64_t channels) {
  Remap remap = whole({weights[0], weights[1], product(weights, 2)});
  std::swap(remap.axes[1], remap.axes[2]);
  remap.axes[2].size = channels;
  for (std::int32_t channel = 0; channel < channels && channels > weights[1]; ++channel)
    remap.axes[2].picks.push_back(channel < weights[1] ? channel : Remap::kFill);
  return remap;
}

/// The same for `groups` that are each `joined` of the file's.
Remap joined_weights(const Shape& weights, std::int64_t groups, std::int64_t joined) {
  const std::int64_t filters = weights[0] / groups;
  const std::int64_t taps = product(weights, 2);
  Remap remap = whole({groups, product(weights) / groups});
  Remap::Axis& block = remap.axes[1];
  block.size *= joined;
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    for (std::int64_t at = 0; at < taps * joined * weights[1]; ++at) {
      const bool is_own = at / weights[1] % joined == filter / (filters / joined);
      const std::int64_t source = (filter * weights[1] + at % weights[1]) * taps + at / (joined * weights[1]);
      block.picks.push_back(is_own ? static_cast<std::int32_t>(source) : Remap::kFill);
    }
  }
  return remap;
}

void prepare_convolution_last(Step& step) {
  const Layer& layer = step.layer();
  const Shape& weights = layer.shape(1);
  const std::int64_t joined = groups_to_join(layer.integer("group"), weights[1]);
  const std::int64_t groups = layer.integer("group") / joined;
  const std::int64_t channels = layer.shape(0).back() / groups;
  const Remap by_taps = joined > 1 ? joined_weights(weights, groups, joined) : weights_by_taps(weights, channels);
  const UnitProduct convolution{groups,
                                result_pixels(layer),
                                weights[0] / groups,
                                channels,
                                flat_window(sliding_axes(layer, {})),
                                [](Step& own) { return input_array(own, 0); },
                                [&](Step& own) { return rearranged(own, layer.input(1), by_taps); },
                                chain_of_last(layer)};
  choose_best(step, unit_candidates(step, UnitWork::halves, convolution));
}

void prepare_window(Step& step) {
  const Layer& layer = step.layer();
  const Window window = flat_window(sliding_axes(layer, {}));
  const Shape& shape = layer.shape(0);
  const bool is_max = layer.integer("is_max", 0) != 0;
  KernelCall call(step, layer.has_input(1) ? "depthwise" : is_max ? "max_pool" : "average_pool");
  call.input("x", input_array(step, 0)).output("y", result_array(step)).define("HAS_WEIGHTS", layer.has_input(1));
  if (layer.has_input(1))
    call.input("weights", rearranged(step, layer.input(1), {0, {{window.taps(), 1}, {shape.back(), window.taps()}}}));
  call.define("IS_MAX", is_max).define("COUNTS_PADDING", layer.integer("count_include_pad", 0) != 0);
  call.size("PADDED_END_H", window.height.input + window.height.pad_after, Variation::any);
  call.size("PADDED_END_W", window.width.input + window.width.pad_after, Variation::any);
  describe_window(call, window, true);
  add_epilogue(call, chain_of_last(layer), layer.outputs.front(), {shape.size() - 1, shape.back(), true});
  call.launch_for_each(kWindowLastSource, result_pixels(layer), shape.back() / Rows::kRun, Variation::any);
}

}  // namespace

std::int64_t groups_to_join(std::int64_t groups, std::int64_t channels) {
  std::int64_t joined = std::max<std::int64_t>(32 / channels, 1);
  while (joined > 1 && (groups % joined != 0 || joined * channels % Rows::kRun != 0)) --joined;
  return joined;
}

void add_channels_last(Definitions& all) {
  all.push_back({kToChannelsLast, "", {infer_conversion}, {.prepare = prepare_conversion}});
  const Operator convolution{.infer = infer_windows, .operations = operations_of_last};
  const Implementation windows{.prepare = prepare_window, .detail = {.takes_fused = true}};
  all.push_back({kPoolLast, "", {infer_windows}, windows});
  all.push_back({kDepthwiseLast, "", convolution, windows});
  all.push_back({kConvLast, "", convolution, {.prepare = prepare_convolution_last, .detail = {.takes_fused = true}}});
  all.back().has_one_form = true;
}

}  // namespace kernlap::ops
