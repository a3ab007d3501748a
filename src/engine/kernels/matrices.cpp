#include "engine/kernels/matrices.hpp"

#include <cstring>

#include "engine/kernels/remap.hpp"
#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPanelsSource =
#include "panels.cl.inc"
    ;
constexpr std::string_view kPackPanelsSource =
#include "pack_panels.cl.inc"
    ;
constexpr std::string_view kMatricesCpuSource =
#include "matrices_cpu.cl.inc"
    ;
constexpr std::string_view kMatricesGpuSource =
#include "matrices_gpu.cl.inc"
    ;
constexpr std::string_view kMatricesThinSource =
#include "matrices_thin.cl.inc"
    ;

constexpr std::int64_t kPanel = 16;
/// From timing 21 shapes on transformers' products on an H100. Larger tiles need too many registers.
constexpr std::array<Tiles, 9> kMatrixTiles{{{96, 64, 32, 12, 4, 1},
                                             {128, 64, 16, 8, 8, 1},
                                             {64, 64, 16, 8, 4, 1},
                                             {96, 32, 32, 12, 4, 4},
                                             {64, 32, 32, 8, 4, 4},
                                             {32, 32, 64, 4, 4, 4},
                                             {16, 32, 16, 4, 4, 2},
                                             {16, 16, 128, 4, 4, 16},
                                             {16, 4, 256, 4, 4, 64}}};
/// Where the rows vary, these and the thin kernel are all built, and each plan takes the best.
constexpr std::array<Tiles, 2> kTilesForAnyRows{{{32, 32, 64, 4, 4, 4}, {128, 64, 16, 8, 8, 1}}};

/// A matrix, or a batch of them, as it is given.
struct Unpacked {
  DataType data;
  std::int64_t batch;
  std::int64_t depth;
  std::int64_t columns;
  bool is_transposed;

  TensorType packed_type() const { return {data, {batch, divide_up(columns, kPanel), depth, kPanel}}; }
};

template <std::size_t kSize>
void copy_panels(const Unpacked& from, const std::byte* source, std::byte* target) {
  for (std::int64_t matrix = 0; matrix < from.batch; ++matrix, source += from.depth * from.columns * kSize) {
    for (std::int64_t first = 0; first < from.columns; first += kPanel) {
      const std::int64_t width = std::min(kPanel, from.columns - first);
      for (std::int64_t k = 0; k < from.depth; ++k, target += kPanel * kSize) {
        if (!from.is_transposed) std::memcpy(target, source + (k * from.columns + first) * kSize, width * kSize);
        for (std::int64_t column = 0; column < width && from.is_transposed; ++column)
          std::memcpy(target + column * kSize, source + ((first + column) * from.depth + k) * kSize, kSize);
      }
    }
  }
}

Tensor panels_of(const Unpacked& from, const Tensor& source) {
  std::vector<std::byte> packed(from.packed_type().bytes());
  const std::size_t bits = graph::traits(from.data).bits;
  const auto copy = bits == 8    ? copy_panels<1>
                    : bits == 16 ? copy_panels<2>
                    : bits == 32 ? copy_panels<4>
                                 : copy_panels<8>;
  copy(from, source.bytes().data(), packed.data());
  return graph::tensor_owning(from.packed_type(), std::move(packed));
}

/// In each run. The columns beyond the last are zeros.
Array in_panels(Step& step, Array source, const Unpacked& from) {
  const TensorType type = from.packed_type();
  Array target = scratch_array(step, from.data, product(type.shape));
  copy_as_bits(source, target);
  KernelCall call(step, "pack_weights");
  call.input("x", source).output("y", target).size("DEPTH", from.depth);
  call.size("WIDTH", from.columns);
  call.size("DEPTH_STRIDE", from.is_transposed ? 1 : from.columns);
  call.size("COLUMN_STRIDE", from.is_transposed ? from.depth : 1);
  call.launch_for_each(kPackPanelsSource, product(type.shape, 0, 3), kPanel);
  return {target.memory, from.data};
}

/// The same, but once if it is known.
Array in_panels(Step& step, const Value& value, const Unpacked& from) {
  if (!value.constant) return in_panels(step, array_of(step, value), from);
  const std::string how = fmt::format("panels {} {}", from.packed_type().text(), from.is_transposed);
  return {KernelStep::of(step).derived(how, {*value.constant}, [&] { return panels_of(from, *value.constant); }),
          from.data};
}

class Multiplication {
 public:
  Multiplication(const Layer& layer, const Matrices& matrices, const std::vector<Layer>& chain)
      : layer_(layer), matrices_(matrices), chain_(chain) {
    const DataType result = layer.outputs.front().type.data;
    // Unsigned sums wrap, and have the same bits as signed ones.
    sum_ = graph::traits(result).bits == 64 ? (is_real(result) ? DataType::float64 : DataType::uint64)
                                            : (is_real(result) ? DataType::float32 : DataType::uint32);
  }

  Product as_product() const {
    return {.groups = matrices_.batch,
            .channels = matrices_.depth,
            .filters = matrices_.columns,
            .window = {.width = {.input = matrices_.rows, .output = matrices_.rows}}};
  }

  bool has_wide_sums() const { return graph::traits(sum_).bits == 64; }

  void launch_for_cpu(Step& step) const {
    constexpr std::int64_t kItemRows = 6;
    Array first = matrices_.first(step);
    if (graph::traits(first.data).format != "PLAIN" && matrices_.depth > 0) {  // Each element is read many times.
      const Shape all{matrices_.batch * matrices_.rows * matrices_.depth};
      const Array plain = scratch_array(step, sum_, all.front());
      launch_remap(step, whole(all), std::exchange(first, plain), plain);
    }
    // Sums take 24 of AVX-512's 32 registers, or 12 of AVX2's 16.
    const std::int64_t panels = has_wide_vectors(step) && !has_wide_sums() ? 4 : 1;
    KernelCall call = begin(step, first, result_array(step), chain_);
    call.define("ITEM_ROWS", kItemRows).define("ITEM_PANELS", panels);
    call.launch(kMatricesCpuSource, divide_up(matrices_.rows, kItemRows), 1,
                matrices_.batch * divide_up(matrices_.columns, kPanel * panels));
  }

  void launch_thin(Step& step) const {
    KernelCall call = begin(step, matrices_.first(step), result_array(step), chain_);
    call.define("ITEM_ROWS", call.varies() ? kThinRows : std::min(matrices_.rows, kThinRows));
    call.launch(kMatricesThinSource, thin_groups(),
                std::min<std::int64_t>(largest_group(step), has_wide_sums() ? 128 : 256));
  }

  /// In the cycles of ranked_tiles.
  double thin_cycles(const Step& step) const {
    return cycles_to_move(step, thin_groups() * kPanel * matrices_.depth * 2) - cycles_to_move(step, 0) + 2000;
  }

  void launch_tiles(Step& step, const Tiles& tiles) const {
    const std::int64_t results = as_product().results();
    const bool is_split = tiles.splits > 1;
    const Array sums = is_split ? scratch_array(step, sum_, tiles.splits * results) : result_array(step);
    KernelCall call = begin(step, matrices_.first(step), sums, is_split ? std::vector<Layer>() : chain_);
    describe_tiles(call, tiles);
    const bool has_fixed_sizes = !call.varies() || layer_.input(1).constant;
    call.define("IN_WHOLE_STEPS", has_fixed_sizes && matrices_.depth % (tiles.depth * tiles.splits) == 0);
    call.define("IN_QUADS", has_fixed_sizes && matrices_.columns % 4 == 0 && sum_ == DataType::float32 &&
                                is_real(sums.data) && sums.data != DataType::float64);
    call.launch(kMatricesGpuSource, tiles.groups(as_product()), tiles.group_size());
    if (is_split) launch_sum_of_splits(step, tiles.splits, sums, result_array(step), chain_, results, rows());
  }

 private:
  std::int64_t thin_groups() const {
    return matrices_.batch * divide_up(matrices_.rows, kThinRows) * divide_up(matrices_.columns, kPanel);
  }

  Rows rows() const {
    const std::size_t rank = layer_.outputs.front().type.shape.size();
    return {layer_.shape(1).size() > 1 ? rank - 1 : rank, matrices_.columns};
  }

  KernelCall begin(Step& step, Array first, Array target, const std::vector<Layer>& chain) const {
    const auto& [batch, height, depth, columns, is_transposed, quantisation, unused, second] = matrices_;
    KernelCall call(step, "gemm");
    call.input("a", first).output("y", target).define("Sum", graph::traits(sum_).stored);
    call.define("BITS", quantisation ? quantisation->bits : 0);
    if (quantisation) {
      const auto& [bits, block, scales, zeros] = *quantisation;
      const Unpacked per_block{scales.type.data, 1, depth / block, columns, true};
      call.input("b", in_panels(step, layer_.input(1), {DataType::uint32, 1, depth * bits / 32, columns, true}));
      call.input("scales", in_panels(step, scales, per_block)).define("BLOCK", block).define("HAS_ZEROS", bool(zeros));
      if (zeros) call.input("zeros", in_panels(step, zeros, per_block));
    } else {
      const Unpacked given{layer_.input(1).type.data, batch, depth, columns, is_transposed};
      call.input("b",
                 second && depth > 0 ? in_panels(step, second(step), given) : in_panels(step, layer_.input(1), given));
    }
    call.size("BATCH", batch);
    call.size("HEIGHT", height);
    call.size("DEPTH", depth);
    call.size("WIDTH", columns);
    call.add_function(kPanelsSource);
    add_epilogue(call, chain, layer_.outputs.front(), rows());
    return call;
  }

  const Layer& layer_;
  const Matrices& matrices_;
  const std::vector<Layer>& chain_;
  DataType sum_;
};

}  // namespace

void multiply_matrices(Step& step, const Matrices& matrices, const std::vector<Layer>& chain) {
  constexpr std::size_t kCandidates = 10;
  const Multiplication multiplication(step.layer(), matrices, chain);
  if (step.form() == KernelForm::cpu) return multiplication.launch_for_cpu(step);
  if (multiplication.has_wide_sums()) return multiplication.launch_thin(step);

  KernelStep& own = KernelStep::of(step);
  const bool varies = own.variation() != Variation::none;
  std::vector<Estimate> estimates{
      {{"thin", [&](Step& chosen) { multiplication.launch_thin(chosen); }}, multiplication.thin_cycles(step)}};
  // With more rows, the last two read the weights too often.
  const std::span<const Tiles> fixed =
      std::span(kMatrixTiles).first(kMatrixTiles.size() - (matrices.rows > 32 ? 2 : 0));
  for (const auto& [tiles, cycles] :
       ranked_tiles(step, multiplication.as_product(), kCandidates, varies ? kTilesForAnyRows : fixed)) {
    if (varies && tiles.splits > 1) continue;
    estimates.push_back(
        {{tiles.text(), [&, tiles = tiles](Step& chosen) { multiplication.launch_tiles(chosen, tiles); }}, cycles});
  }
  for (const Estimate& estimate : varies ? std::span(estimates) : std::span<Estimate>())
    own.build_ahead(estimate.candidate.prepare);
  choose_best(step, std::move(estimates));
}

}  // namespace kernlap::ops
