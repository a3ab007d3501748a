#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/planes.hpp"
#include "engine/kernels/product.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/kernels/winograd.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kDepthwiseGpuSource =
#include "depthwise_gpu.cl.inc"
    ;

bool is_transposed(const Layer& layer) { return layer.type == "ConvTranspose"; }

WindowAxes convolution_axes(const Layer& layer) {
  const Shape& input = layer.shape(0);
  const Shape& weights = layer.shape(1);
  const std::int64_t groups = layer.integer("group", 1);
  require(weights.size() == input.size() && input.size() > 2, "its weights of {} do not suit an input of {}",
          text_of(weights), text_of(input));
  const Shape kernel(weights.begin() + 2, weights.end());
  require(layer.integers("kernel_shape", kernel) == kernel, "'kernel_shape' is not that of its weights, {}",
          text_of(weights));
  require(groups > 0 && weights[0] % groups == 0 && input[1] % groups == 0 &&
              (is_transposed(layer) ? weights[0] == input[1] : weights[1] == input[1] / groups),
          "its weights of {} do not suit an input of {} in {} groups", text_of(weights), text_of(input), groups);
  return is_transposed(layer) ? transposed_axes(layer, kernel) : sliding_axes(layer, kernel);
}

Product convolution_product(const Layer& layer) {
  const Shape& weights = layer.shape(1);
  const std::int64_t groups = layer.integer("group", 1);
  const bool transposed = is_transposed(layer);
  Product result{.images = layer.shape(0)[0],
                 .groups = groups,
                 .channels = layer.shape(0)[1] / groups,
                 .filters = transposed ? weights[1] : weights[0] / groups,
                 .window = flat_window(convolution_axes(layer))};
  result.weights = {.group = product(weights) / groups,
                    .filter = product(weights, transposed ? 2 : 1),
                    .channel = product(weights, transposed ? 1 : 2),
                    .reversed = transposed};
  return result;
}

void infer_convolution(Layer& layer) {
  const WindowAxes axes = convolution_axes(layer);
  require_modest(std::array{layer.integer("group", 1)}, "group");
  const std::int64_t filters = is_transposed(layer) ? layer.shape(1)[1] * layer.integer("group", 1) : layer.shape(1)[0];
  layer.outputs.front().type = {common_type(layer.inputs), windowed_shape(layer.shape(0)[0], filters, axes)};
  if (layer.has_input(2))
    require(layer.shape(2) == Shape{filters}, "its bias is {}, for {} filters", text_of(layer.shape(2)), filters);
}

double convolution_operations(const Layer& layer) {
  const Shape& images = is_transposed(layer) ? layer.shape(0) : layer.outputs.front().type.shape;
  return 2 * static_cast<double>(product(layer.shape(1))) * static_cast<double>(images[0] * product(images, 2));
}

bool has_kernels_for(DataType data, std::size_t axes) {
  return is_real(data) && data != DataType::float64 && axes <= 2;
}

Shape after(Shape head, const Shape& shape, std::ptrdiff_t from) {
  head.insert(head.end(), shape.begin() + from, shape.end());
  return head;
}

/// Takes the taps of the first axis as more channels, and its results as more images, until a kernel can do the rest.
Term convolve(const Term& x, const Term& weights, std::span<const WindowAxis> axes, std::int64_t groups) {
  const std::int64_t images = x.size(0);
  const std::int64_t filters = weights.size(0);
  if (axes.empty()) {
    const Term columns = weights.reshape({groups, filters / groups, weights.size(1)}).move_axis(1, 2);
    const Term rows = x.reshape({images, groups, weights.size(1)}).move_axis(1, 0);
    return rows.matmul(columns).move_axis(0, 1).reshape({images, filters});
  }
  if (has_kernels_for(x.data(), axes.size())) {
    Attributes attributes = window_attributes(axes);
    attributes["group"] = groups;
    return x.op("Conv", {weights}, attributes);
  }
  const WindowAxis& axis = axes.front();
  Shape sources(TensorType{DataType::int64, {axis.output, axis.kernel}}.count());
  for (std::int64_t at = 0; at < std::ssize(sources); ++at)
    sources[at] = axis.source(at / axis.kernel, at % axis.kernel);
  // A tap in the padding is -1, which is the plane of zeros at the end.
  const Term taps = x.pad(2, 0, 1).gather(2, x.list(sources).reshape({axis.output, axis.kernel})).move_axis(2, 1);
  const Term result = convolve(taps.reshape(after({images * axis.output, x.size(1) * axis.kernel}, x.shape(), 3)),
                               weights.reshape(after({filters, weights.size(1) * axis.kernel}, weights.shape(), 3)),
                               axes.subspan(1), groups);
  return result.reshape(after({images, axis.output}, result.shape(), 1)).move_axis(1, 2);
}

Terms lower_convolution(const Call& call) {
  const TensorType& type = call.outputs.front().type;
  const bool is_empty = call[0].size(1) == 0;
  if (has_kernels_for(type.data, type.shape.size() - 2) && !is_empty) return {};
  const std::int64_t groups = call.integer("group", 1);
  Term weights = call[1];
  if (is_transposed(call)) {
    const std::int64_t channels = weights.size(0) / groups;
    weights = weights.reshape(after({groups, channels}, weights.shape(), 1)).move_axis(1, 2);
    weights = weights.reshape(after({type.shape[1], channels}, weights.shape(), 3));
    for (std::int64_t axis = 2; axis < weights.rank(); ++axis) weights = weights.slice(axis, -1, INT64_MIN, -1);
  }
  const Term result = is_empty ? call.filled(type, 0) : convolve(call[0], weights, convolution_axes(call), groups);
  return {call.optional(2) ? result + call[2].along(1, result.rank()) : result};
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
  KernelCall call(step, "depthwise");
  call.input("x", input_array(step, 0)).input("weights", input_array(step, 1)).output("y", result_array(step));
  call.size("FILTERS", geometry.groups * geometry.filters, Variation::any);
  call.size("MULTIPLIER", geometry.filters, Variation::any);
  add_epilogue(call, chain_with_bias(step.layer()), step.layer().outputs.front(), {2, window.output_pixels()});
  if (!call.is_for_gpu()) return launch_planes(call, window, planes, false);

  call.size("PLANES", planes);
  describe_window(call, window, true);
  const std::int64_t height = window.height.output;
  const std::int64_t group = largest_group(step);
  call.define("ITEM_ROWS", rows);
  call.launch(kDepthwiseGpuSource, divide_up(planes * divide_up(height, rows) * window.width.output, group), group);
}

/// With many results, a work-item makes several, and reads less for each.
void choose_depthwise(Step& step, const Product& geometry, const Product& first) {
  constexpr std::int64_t kEnoughResults = 1 << 18;
  if (step.form() == KernelForm::cpu) return launch_depthwise(step, geometry, 1);
  const std::int64_t height = first.window.height.output;
  std::vector<std::int64_t> choices;
  for (const std::int64_t most : {1, 2, 4, 7}) choices.push_back(divide_up(height, divide_up(height, most)));
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  if (first.results() >= kEnoughResults) std::ranges::reverse(choices);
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
  Product first = geometry;
  auto& [height, width] = first.window;
  const Shape sizes = KernelStep::of(step).as_first_planned(
      "images", {first.images, height.input, height.output, width.input, width.output});
  std::tie(first.images, height.input, height.output, width.input, width.output) =
      std::tuple(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]);
  if (geometry.groups > 1 && geometry.channels == 1 && !is_transposed(layer) && height.spread * width.spread == 1 &&
      suits_planes(geometry.window) && geometry.window.taps() <= kMostUnrolledTaps) {
    return choose_depthwise(step, geometry, first);
  }
  const std::vector<Layer> chain = chain_with_bias(layer);
  const auto describe = [&](Step& own) {
    return ProductLaunch{is_transposed(layer) ? "conv_transpose" : "conv",
                         geometry,
                         input_array(own, 0),
                         {layer.input(1)},
                         result_array(own),
                         chain};
  };
  choose_product(step, first, describe, winograd_candidates(step, geometry, first, chain));
}

}  // namespace

void add_convolutions(Definitions& all) {
  const auto validate = [](const Layer& layer) {
    return has_kernels_for(layer.input(0).type.data, layer.shape(0).size() - 2) ? "" : "it has no kernel for this form";
  };
  const std::string common = "auto_pad dilations group kernel_shape pads strides";
  for (const auto& [type, attributes] :
       {std::pair("Conv", common), {"ConvTranspose", common + " output_padding output_shape"}}) {
    all.push_back({type,
                   attributes,
                   {.infer = infer_convolution, .operations = convolution_operations},
                   {.validate = validate, .prepare = prepare_convolution, .detail = {.takes_fused = true}},
                   lower_convolution});
    all.back().stores_only_floats = true;
  }
}

}  // namespace kernlap::ops
