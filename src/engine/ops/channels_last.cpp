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

void prepare_convolution_last(Step& step) {
  const Layer& layer = step.layer();
  const std::int64_t groups = layer.integer("group");
  const std::int64_t channels = layer.shape(0).back() / groups;
  const Shape& weights = layer.shape(1);
  Remap by_taps = whole({weights[0], weights[1], product(weights, 2)});
  std::swap(by_taps.axes[1], by_taps.axes[2]);
  by_taps.axes[2].size = channels;
  for (std::int32_t channel = 0; channel < channels && channels > weights[1]; ++channel)
    by_taps.axes[2].picks.push_back(channel < weights[1] ? channel : Remap::kFill);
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
