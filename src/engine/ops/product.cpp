#include "engine/ops/product.hpp"

#include "engine/ops/epilogue.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPackSource =
#include "pack.cl.inc"
    ;
constexpr std::string_view kProductCpuSource =
#include "product_cpu.cl.inc"
    ;
constexpr std::string_view kProductGpuSource =
#include "product_gpu.cl.inc"
    ;
constexpr std::string_view kSumSplitsSource =
#include "sum_splits.cl.inc"
    ;

/// Weights as groups x blocks x depth x the filters of a block, padded with zeros. Depth runs tap by tap, and within a
/// tap, channel by channel.
struct Packing {
  std::int64_t block;
  std::int64_t depth;

  TensorType type(const Product& product) const {
    return {DataType::float32, {product.groups, divide_up(product.filters, block), depth, block}};
  }
};

Tensor pack_now(const Product& product, const Packing& packing, std::span<const float> weights) {
  const TensorType type = packing.type(product);
  const std::int64_t taps = product.window.taps();
  std::vector<float> packed(type.count());
  for (std::int64_t group = 0; group < product.groups; ++group) {
    for (std::int64_t first = 0; first < product.filters; first += packing.block) {
      float* target = packed.data() + (group * type.shape[1] * packing.block + first) * packing.depth;
      for (std::int64_t k = 0; k < product.depth(); ++k, target += packing.block) {
        const auto [tap, channel] = std::div(k, product.channels);
        const std::int64_t start = group * product.weights.group + channel * product.weights.channel +
                                   (product.weights.reversed ? taps - 1 - tap : tap);
        for (std::int64_t filter = first; filter < std::min(first + packing.block, product.filters); ++filter)
          target[filter - first] = weights[start + filter * product.weights.filter];
      }
    }
  }
  return Tensor::of_floats(type.shape, std::move(packed));
}

Step::Memory packed(Step& step, const Product& product, const Packing& packing, const Weights& weights) {
  if (const auto* known = std::get_if<Tensor>(&weights))
    return step.constant(pack_now(product, packing, known->floats()));
  const TensorType type = packing.type(product);
  const Step::Memory target = step.scratch(type.bytes());
  KernelCall call(step, "pack_weights", {std::get<Step::Memory>(weights), target});
  for (const auto& [name, value] : {std::pair("PADDED_DEPTH", packing.depth),
                                    {"BLOCKS", type.shape[1]},
                                    {"CHANNELS", product.channels},
                                    {"FILTERS", product.filters},
                                    {"TAPS", product.window.taps()},
                                    {"REVERSED", product.weights.reversed},
                                    {"GROUP_STRIDE", product.weights.group},
                                    {"FILTER_STRIDE", product.weights.filter},
                                    {"CHANNEL_STRIDE", product.weights.channel}}) {
    call.size(name, value);
  }
  call.launch_for_each(kPackSource, ops::product(type.shape, 0, 3), packing.block);
  return target;
}

std::int64_t result_columns(const Product& product) {
  return product.filters_last ? product.filters : product.window.output_pixels();
}

void describe_product(KernelCall& call, const Product& product) {
  call.define("POINTWISE", product.is_pointwise()).define("FILTERS_LAST", product.filters_last);
  for (const auto& [name, value] : {std::pair("IMAGES", product.images),
                                    {"GROUPS", product.groups},
                                    {"CHANNELS", product.channels},
                                    {"FILTERS", product.filters},
                                    {"CHANNEL_STRIDE", product.channel_stride},
                                    {"PIXEL_STRIDE", product.pixel_stride}}) {
    call.size(name, value);
  }
  describe_window(call, product.window, false);
}

void launch_for_cpu(Step& step, const ProductLaunch& launch) {
  const auto& [name, product, input, weights, target, chain] = launch;
  // Twelve of AVX2's sixteen registers hold sums.
  const std::int64_t item_pixels = product.pixels() > 1 ? 6 : 1;
  const Packing packing{16, product.depth()};
  KernelCall call(step, name, {input, packed(step, product, packing, weights), target, step.read(scalar_value(0))});
  describe_product(call.define("ITEM_PIXELS", item_pixels), product);
  add_epilogue(call, chain, step.layer().outputs.front().name, result_columns(product));
  call.launch(kProductCpuSource, divide_up(product.pixels(), item_pixels), 1,
              product.groups * divide_up(product.filters, packing.block));
}

void launch_for_gpu(Step& step, const ProductLaunch& launch, const Tiles& tiles) {
  const auto& [name, product, input, weights, target, chain] = launch;
  const Packing packing{tiles.filters, tiles.padded_depth(product)};
  const std::string& produced = step.layer().outputs.front().name;
  const bool is_split = tiles.splits > 1;
  const Step::Memory sums = is_split ? step.scratch(tiles.splits * product.results() * sizeof(float)) : target;

  KernelCall call(step, name, {input, packed(step, product, packing, weights), sums});
  call.define("TILE_FILTERS", tiles.filters).define("TILE_PIXELS", tiles.pixels).define("TILE_DEPTH", tiles.depth);
  call.define("ITEM_FILTERS", tiles.item_filters).define("ITEM_PIXELS", tiles.item_pixels);
  call.define("SLICES", tiles.slices).define("SPLITS", tiles.splits).define("PADDED_DEPTH", packing.depth);
  describe_product(call, product);
  add_epilogue(call, is_split ? std::vector<Layer>() : chain, produced, result_columns(product));
  call.launch(kProductGpuSource, tiles.groups(product), tiles.group_size());
  if (!is_split) return;

  KernelCall sum(step, "sum_splits", {sums, target});
  add_epilogue(sum.define("SPLITS", tiles.splits), chain, produced, result_columns(product));
  sum.launch_for_each(kSumSplitsSource, product.results() / result_columns(product), result_columns(product));
}

}  // namespace

bool Product::is_pointwise() const {
  return std::ranges::all_of(std::array{window.height, window.width}, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.spread == 1 && axis.pad_before == 0 &&
           axis.output == axis.input;
  });
}

void launch_product(Step& step, ProductLaunch launch, const std::optional<Tiles>& tiles) {
  if (launch.product.depth() == 0) launch.weights = Tensor();  // There is nothing to pack, and no launch could do it.
  tiles ? launch_for_gpu(step, launch, *tiles) : launch_for_cpu(step, launch);
}

void choose_product(Step& step, const Product& product, const std::function<ProductLaunch(Step&)>& describe,
                    std::vector<Estimate> others) {
  constexpr std::size_t kCandidates = 10;
  if (step.form() == KernelForm::cpu) return launch_product(step, describe(step), {});
  for (const auto& [tiles, cycles] : ranked_tiles(step, product, kCandidates))
    others.push_back(
        {{tiles.text(), [&describe, tiles = tiles](Step& own) { launch_product(own, describe(own), tiles); }}, cycles});
  std::ranges::stable_sort(others, {}, &Estimate::cycles);
  std::vector<Step::Candidate> candidates(others.size());
  std::ranges::transform(others, candidates.begin(), &Estimate::candidate);
  step.choose(candidates);
}

}  // namespace kernlap::ops
