#include "engine/ops/built_in.hpp"
#include "engine/ops/epilogue.hpp"
#include "engine/ops/product.hpp"
#include "engine/ops/shapes.hpp"
#include "engine/ops/winograd.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kDepthwiseCpuSource =
#include "depthwise_cpu.cl.inc"
    ;
constexpr std::string_view kDepthwiseGpuSource =
#include "depthwise_gpu.cl.inc"
    ;

bool is_transposed(const Layer& layer) { return layer.type == "ConvTranspose"; }

Product convolution_product(const Layer& layer) {
  const Shape& input = layer.shape(0);
  const Shape& weights = layer.shape(1);
  const std::int64_t groups = layer.integer("group", 1);
  require(weights.size() == input.size() && input.size() > 2, "its weights of {} do not suit an input of {}",
          text_of(weights), text_of(input));
  const Shape kernel(weights.begin() + 2, weights.end());
  require(layer.integers("kernel_shape", kernel) == kernel, "'kernel_shape' is not that of its weights, {}",
          text_of(weights));
  const bool transposed = is_transposed(layer);
  require(groups > 0 && weights[0] % groups == 0 && input[1] % groups == 0 &&
              (transposed ? weights[0] == input[1] : weights[1] == input[1] / groups),
          "its weights of {} do not suit an input of {} in {} groups", text_of(weights), text_of(input), groups);

  Product result{.images = input[0],
                 .groups = groups,
                 .channels = input[1] / groups,
                 .filters = transposed ? weights[1] : weights[0] / groups,
                 .window = transposed ? transposed_window(layer, kernel) : sliding_window(layer, kernel),
                 .channel_stride = product(input, 2)};
  result.weights = {.group = product(weights) / groups,
                    .filter = product(weights, transposed ? 2 : 1),
                    .channel = product(weights, transposed ? 1 : 2),
                    .reversed = transposed};
  return result;
}

void infer_convolution(Layer& layer) {
  require_floats(layer);
  const Product geometry = convolution_product(layer);
  const std::int64_t filters = geometry.groups * geometry.filters;
  set_result(layer, geometry.window.output_shape(geometry.images, filters, layer.shape(0).size()));
  if (layer.has_input(2))
    require(layer.shape(2) == Shape{filters}, "its bias is {}, for {} filters", text_of(layer.shape(2)), filters);
}

double convolution_operations(const Layer& layer) {
  const Product geometry = convolution_product(layer);
  const std::int64_t pixels =
      is_transposed(layer) ? geometry.images * geometry.window.input_pixels() : geometry.pixels();
  return 2 * static_cast<double>(product(layer.shape(1))) * static_cast<double>(pixels);
}

std::vector<Layer> chain_with_bias(const Layer& layer) {
  if (!layer.has_input(2)) return layer.detail.fused;
  Value bias = layer.input(2);
  bias.type.shape.resize(layer.shape(0).size() - 1, 1);
  return chain_after(layer, "x0 + x1", {bias});
}

void launch_depthwise(Step& step, const Product& geometry, std::int64_t rows) {
  const Window& window = geometry.window;
  const std::int64_t planes = geometry.images * geometry.groups * geometry.filters;
  KernelCall call(step, "depthwise", {step.input(0), step.input(1), step.result()});
  call.size("PLANES", planes);
  call.size("FILTERS", geometry.groups * geometry.filters);
  call.size("MULTIPLIER", geometry.filters);
  describe_window(call, window, true);
  add_epilogue(call, chain_with_bias(step.layer()), step.layer().outputs.front().name, window.output_pixels());
  if (!call.is_for_gpu()) return call.launch(kDepthwiseCpuSource, planes, 1);

  const std::int64_t height = window.height.output;
  const std::int64_t group = largest_group(step);
  call.define("ITEM_ROWS", rows);
  call.launch(kDepthwiseGpuSource, divide_up(planes * divide_up(height, rows) * window.width.output, group), group);
}

/// With many results, a work-item makes several, and reads less for each.
void choose_depthwise(Step& step, const Product& geometry) {
  constexpr std::int64_t kEnoughResults = 1 << 18;
  if (step.form() == KernelForm::cpu) return launch_depthwise(step, geometry, 1);
  const std::int64_t height = geometry.window.height.output;
  std::vector<std::int64_t> choices;
  for (const std::int64_t most : {1, 2, 4, 7}) choices.push_back(divide_up(height, divide_up(height, most)));
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  if (geometry.results() >= kEnoughResults) std::ranges::reverse(choices);
  std::vector<Step::Candidate> candidates;
  candidates.reserve(choices.size());
  for (const std::int64_t rows : choices)
    candidates.push_back(
        {fmt::format("{} rows", rows), [&geometry, rows](Step& own) { launch_depthwise(own, geometry, rows); }});
  step.choose(candidates);
}

void prepare_convolution(Step& step) {
  constexpr std::int64_t kMostUnrolledTaps = 169;
  const Layer& layer = step.layer();
  const Product geometry = convolution_product(layer);
  if (geometry.groups > 1 && geometry.channels == 1 && !is_transposed(layer) && geometry.window.input_pixels() > 0 &&
      geometry.window.taps() <= kMostUnrolledTaps) {
    return choose_depthwise(step, geometry);
  }
  const std::vector<Layer> chain = chain_with_bias(layer);
  const auto describe = [&](Step& own) {
    return ProductLaunch{is_transposed(layer) ? "conv_transpose" : "conv",
                         geometry,
                         own.input(0),
                         weights_from(own, layer.input(1)),
                         own.result(),
                         chain};
  };
  choose_product(step, geometry, describe, winograd_candidates(step, geometry, chain));
}

}  // namespace

void add_convolutions(Registry& registry) {
  for (const char* type : {"Conv", "ConvTranspose"}) {
    add_operator(registry, type,
                 {.infer = infer_convolution, .unsupported = unsupported_window, .operations = convolution_operations},
                 {.prepare = prepare_convolution, .detail = {.takes_fused = true}});
  }
}

}  // namespace kernlap::ops
