#include "engine/kernels/product.hpp"

#include "engine/kernels/shapes.hpp"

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

  TensorType type(const Product& product, DataType data) const {
    return {data, {product.groups, divide_up(product.filters, block), depth, block}};
  }
};

template <class Bits>
Tensor pack_now(const Product& product, const Packing& packing, const Tensor& weights) {
  const TensorType type = packing.type(product, weights.type().data);
  const std::int64_t taps = product.window.taps();
  const auto* source = reinterpret_cast<const Bits*>(weights.bytes().data());
  std::vector<std::byte> packed(type.bytes());
  for (std::int64_t group = 0; group < product.groups; ++group) {
    for (std::int64_t first = 0; first < product.filters; first += packing.block) {
      Bits* target =
          reinterpret_cast<Bits*>(packed.data()) + (group * type.shape[1] * packing.block + first) * packing.depth;
      for (std::int64_t k = 0; k < product.depth(); ++k, target += packing.block) {
        const auto [tap, channel] = std::div(k, product.channels);
        const std::int64_t start = group * product.weights.group + channel * product.weights.channel +
                                   (product.weights.reversed ? taps - 1 - tap : tap);
        for (std::int64_t filter = first; filter < std::min(first + packing.block, product.filters); ++filter)
          target[filter - first] = source[start + filter * product.weights.filter];
      }
    }
  }
  return graph::tensor_owning(type, std::move(packed));
}

Array packed(Step& step, const Product& product, const Packing& packing, const Weights& weights) {
  const TensorType type = packing.type(product, weights.value.type.data);
  if (const std::optional<Tensor>& known = weights.value.constant) {
    const auto make = [&] {
      const Tensor source = weights.transform ? weights.transform(*known) : *known;
      return type.data == DataType::float32 ? pack_now<float>(product, packing, source)
                                            : pack_now<std::uint16_t>(product, packing, source);
    };
    const std::string how = fmt::format("{} as filters {} {}", weights.how, type.text(), product.weights.reversed);
    return {KernelStep::of(step).derived(how, {*known}, make), type.data};
  }
  const Array target = scratch_array(step, type.data, ops::product(type.shape));
  KernelCall call(step, "pack_weights");
  call.input("x", array_of(step, weights.value)).output("y", target);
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

Rows result_rows(const Product& product) {
  return {product.has_batched_pixels ? 0U : 2U, product.window.output_pixels()};
}

void describe_product(KernelCall& call, const Product& product) {
  call.define("POINTWISE", product.window.is_pointwise());
  call.size("IMAGES", product.images);
  // These are the weights' sizes, which a GPU's kernel needs as constants.
  for (const auto& [name, value] :
       {std::pair("GROUPS", product.groups), {"CHANNELS", product.channels}, {"FILTERS", product.filters}})
    call.is_for_gpu() ? void(call.define(name, value)) : void(call.size(name, value));
  describe_window(call, product.window, call.is_for_gpu(),
                  product.has_batched_pixels ? Variation::batch : Variation::any);
}

void launch_for_cpu(Step& step, const ProductLaunch& launch) {
  const auto& [name, product, input, weights, target, chain] = launch;
  // Multiples of 16, and of each number of pixels in registers. Large images are bound by memory, which likes long
  // runs.
  constexpr std::int64_t kLongestRun = 192;
  const std::int64_t run = product.window.output_pixels() >= 8 * kLongestRun ? kLongestRun : 48;
  // Sums take 24 of AVX-512's 32 registers, or 12 of AVX2's 16. Filters that fill fewer vectors leave room for more
  // pixels.
  const std::int64_t needed = divide_up(product.filters, 16);
  const bool wastes_little = round_up(needed, 4) * 6 <= round_up(needed, 2) * 7;
  const std::int64_t vectors = !has_wide_vectors(step) || needed == 1 ? 1 : wastes_little ? 4 : 2;
  const Packing packing{16 * vectors, product.depth()};
  KernelCall call(step, name);
  call.input("x", input).input("weights", packed(step, product, packing, weights)).output("y", target);
  call.input("zero", {step.read(scalar_value(0)), input.data})
      .define("VECTORS", vectors)
      .define("LONGEST_RUN", kLongestRun)
      .size("RUN", run);
  describe_product(
      call.define("ITEM_PIXELS", has_wide_vectors(step) && vectors < 4 && product.window.is_pointwise() ? 12 : 6),
      product);
  add_epilogue(call, chain, step.layer().outputs.front(), result_rows(product));
  call.launch(kProductCpuSource, product.images * std::max<std::int64_t>(product.window.output_pixels() / run, 1), 1,
              product.groups * divide_up(product.filters, packing.block));
}

void launch_for_gpu(Step& step, const ProductLaunch& launch, const Tiles& tiles) {
  const auto& [name, product, input, weights, target, chain] = launch;
  const Packing packing{tiles.filters, tiles.padded_depth(product)};
  const bool is_split = tiles.splits > 1;
  const Array sums = is_split ? scratch_array(step, DataType::float32, tiles.splits * product.results()) : target;

  KernelCall call(step, name);
  call.input("x", input).input("weights", packed(step, product, packing, weights)).output("y", sums);
  const bool has_fixed_pixels = product.has_batched_pixels || call.step().variation() != Variation::any;
  call.define("IN_QUADS", has_fixed_pixels && product.window.output_pixels() % 4 == 0);
  describe_tiles(call.define("PADDED_DEPTH", packing.depth), tiles);
  describe_product(call, product);
  add_epilogue(call, is_split ? std::vector<Layer>() : chain, step.layer().outputs.front(), result_rows(product));
  call.launch(kProductGpuSource, tiles.groups(product), tiles.group_size());
  if (is_split) launch_sum_of_splits(step, tiles.splits, sums, target, chain, product.results(), result_rows(product));
}

}  // namespace

void launch_sum_of_splits(Step& step, std::int64_t splits, Array parts, Array target, const std::vector<Layer>& chain,
                          std::int64_t results, Rows rows) {
  KernelCall call(step, "sum_splits");
  call.input("parts", parts).output("y", target).define("SPLITS", splits);
  add_epilogue(call, chain, step.layer().outputs.front(), rows);
  call.launch_for_each(kSumSplitsSource, results / rows.columns, rows.columns,
                       rows.row_axes > 0 ? Variation::any : Variation::batch);
}

void launch_product(Step& step, const ProductLaunch& launch, const std::optional<Tiles>& tiles) {
  tiles ? launch_for_gpu(step, launch, *tiles) : launch_for_cpu(step, launch);
}

void choose_product(Step& step, const Product& product, const std::function<ProductLaunch(Step&)>& describe,
                    std::vector<Estimate> others) {
  constexpr std::size_t kCandidates = 10;
  if (step.form() == KernelForm::cpu) return launch_product(step, describe(step), {});
  for (const auto& [tiles, cycles] : ranked_tiles(step, product, kCandidates))
    others.push_back(
        {{tiles.text(), [&describe, tiles = tiles](Step& own) { launch_product(own, describe(own), tiles); }}, cycles});
  choose_best(step, std::move(others));
}

void choose_best(Step& step, std::vector<Estimate> estimates) {
  require(!estimates.empty(), "the device's work-groups or local memory are too small for the GPU form of the kernels");
  std::ranges::stable_sort(estimates, {}, &Estimate::cycles);
  std::vector<Step::Candidate> candidates(estimates.size());
  std::ranges::transform(estimates, candidates.begin(), &Estimate::candidate);
  step.choose(candidates);
}

}  // namespace kernlap::ops
