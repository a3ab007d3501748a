#include "engine/units/unit_product.hpp"

#include "engine/kernels/shapes.hpp"
#include "engine/units/instructions.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kUnitProductSource =
#include "unit_product.cl.inc"
    ;
constexpr std::string_view kWeightsSource =
#include "weights.cl.inc"
    ;

constexpr std::int64_t kStepBytes = 128;
/// Of one of Hopper's compute units.
constexpr std::int64_t kLocalBytes = 228 << 10;
constexpr std::int64_t kRegisters = 65536;

/// See unit_product.cl.
struct UnitTiles {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t slabs;
  std::int64_t stages;
  std::int64_t splits = 1;

  std::int64_t group_size() const { return rows / slabs * 2; }
  std::int64_t stage_bytes() const { return (rows + columns) * kStepBytes; }
  /// How many work-groups one compute unit holds. Each has 2 KB of the driver's, and 56 registers besides its sums.
  std::int64_t resident(std::int64_t steps) const {
    return std::clamp<std::int64_t>(std::min(kLocalBytes / (std::min(stages, steps) * stage_bytes() + 2048),
                                             kRegisters / (group_size() * (slabs * columns / 2 + 56))),
                                    1, 4);
  }
};

// Where sizes vary, only the first two of a list are built.
const std::vector<UnitTiles> kWarpgroupTiles{{64, 64, 1, 6},   {128, 128, 1, 3}, {64, 32, 1, 8},   {64, 128, 1, 4},
                                             {128, 64, 1, 4},  {128, 96, 1, 6},  {128, 128, 1, 6}, {128, 192, 1, 5},
                                             {128, 256, 1, 4}, {192, 192, 1, 4}, {256, 128, 2, 4}, {256, 192, 2, 4},
                                             {64, 96, 1, 5},   {192, 128, 1, 5}};
// These stay within the 48 KB of local memory that OpenCL offers.
const std::vector<UnitTiles> kWarpTiles{{64, 32, 1, 3}, {128, 32, 2, 2}, {64, 64, 1, 2}, {128, 64, 2, 2}};

class Launcher {
 public:
  Launcher(Step& step, UnitWork work, const UnitProduct& product)
      : units_(KernelStep::of(step).matrix_units(work)),
        work_(work),
        product_(product),
        pieces_(product.channels / (work == UnitWork::bytes ? 16 : 8)),
        depth_(pieces_ * product.window.value_or(Window()).taps()),
        steps_(divide_up(depth_, 8)),
        compute_units_(compute_units(step)) {}

  std::span<const UnitTiles> all_tiles() const { return units_ == MatrixUnits::wgmma ? kWarpgroupTiles : kWarpTiles; }
  bool may_split(const UnitTiles& tiles) const {
    return tiles.rows * tiles.columns <= (units_ == MatrixUnits::wgmma ? 128 * 128 : 64 * 64);
  }
  std::int64_t steps() const { return steps_; }

  double cycles(const UnitTiles& tiles) const {
    const auto real = [](std::int64_t value) { return static_cast<double>(value); };
    const std::int64_t steps = divide_up(steps_, tiles.splits);
    const std::int64_t per_unit = divide_up(tile_count(tiles) * tiles.splits, compute_units_);
    const double resident = real(std::min(per_unit, tiles.resident(steps)));
    const double results = real(tiles.rows * tiles.columns);
    const double step = std::max(resident * std::max(results / 32, real(tiles.stage_bytes()) / 48) + 100,
                                 900 / real(std::max<std::int64_t>(tiles.stages - 2, 1)));
    const double ends = 1800 + resident * results / 6;
    const double adding = tiles.splits > 1 ? 2200 + real(tiles.splits + 1) * results / 10 : 0;
    return real(per_unit) / resident * (real(steps) * step + ends) + adding;
  }

  void launch(Step& step, const UnitTiles& tiles) const {
    const Window window = product_.window.value_or(Window());
    const std::int64_t steps = divide_up(steps_, tiles.splits);
    KernelCall call = begin(step, fmt::format("{}_{}", product_.window ? "conv" : "gemm", units_name(units_, work_)));
    const auto& inputs = step.layer().inputs;
    call.add_function(
        instructions_for(units_, inputs[0].type.data, inputs[product_.quantisation ? 0 : 1].type.data, tiles.columns));
    call.define("TILE_ROWS", tiles.rows).define("TILE_COLUMNS", tiles.columns).define("SLABS", tiles.slabs);
    const std::int64_t most_steps = call.varies() ? steps_ : steps;
    call.define("STAGES", tiles.stages).define("USED_STAGES", std::min(tiles.stages, most_steps));
    call.define("RESIDENT_GROUPS", tiles.resident(most_steps)).define("IN_WHOLE_STEPS", depth_ % 8 == 0);
    call.define("IS_GROUPED", product_.window.has_value()).define("POINTWISE", window.is_pointwise());
    describe_window(call, window, true);
    describe_splits(call, tiles);

    const Value& result = step.layer().outputs.front();
    const Rows rows{result.type.shape.size() - 1, result.type.shape.back(), product_.columns % Rows::kRun == 0};
    add_epilogue(call.define("IN_RUNS", rows.in_runs), product_.chain, result, rows);
    // Where a compute unit holds several groups, those already hide each other's beginnings and ends.
    const bool goes_on = !call.varies() && tiles.splits == 1 &&
                         (tiles.resident(steps) == 1 || units_ == MatrixUnits::emulated) &&
                         tile_count(tiles) > compute_units_;
    call.define("ROUND_TILES", goes_on ? compute_units_ : 0);
    call.launch(kUnitProductSource, goes_on ? compute_units_ : tile_count(tiles) * tiles.splits, tiles.group_size());
  }

 private:
  KernelCall begin(Step& step, std::string name) const {
    const Array first = product_.first(step);
    const Array second = product_.second(step);
    KernelCall call(step, std::move(name));
    describe_weights(call.input("a", first).output("y", result_array(step)), "b", second, product_.quantisation);
    call.size("MATRICES", product_.matrices);
    call.size("HEIGHT", product_.rows);
    call.define("WIDTH", product_.columns).define("PIECES", pieces_);
    call.add_function(kWeightsSource);
    return call;
  }

  std::int64_t tile_count(const UnitTiles& tiles) const {
    return product_.matrices * divide_up(product_.rows, tiles.rows) * divide_up(product_.columns, tiles.columns);
  }

  void describe_splits(KernelCall& call, const UnitTiles& tiles) const {
    const bool splits_some = tiles.splits > 1 || (call.varies() && may_split(tiles));
    call.define("MAY_SPLIT", splits_some).size("SPLITS", tiles.splits);
    if (!splits_some) return;
    const std::int64_t count = tiles.splits > 1 ? tile_count(tiles) : 0;
    call.output("parts",
                scratch_array(call.step(), DataType::uint32, count * tiles.splits * tiles.rows * tiles.columns));
    call.output("arrivals", {call.step().counters(count), DataType::int32});
  }

  MatrixUnits units_;
  UnitWork work_;
  const UnitProduct& product_;
  std::int64_t pieces_;
  std::int64_t depth_;
  std::int64_t steps_;
  std::int64_t compute_units_;
};

}  // namespace

std::vector<Estimate> unit_candidates(Step& step, UnitWork work, const UnitProduct& product) {
  constexpr std::size_t kCandidates = 10;
  const Launcher launcher(step, work, product);
  const bool varies = KernelStep::of(step).variation() != Variation::none;
  std::vector<Estimate> estimates;
  const auto add = [&](const UnitTiles& tiles) {
    estimates.push_back({{fmt::format("{}x{} on matrix units, {} stages, {} splits", tiles.rows, tiles.columns,
                                      tiles.stages, tiles.splits),
                          [launcher, tiles](Step& own) { launcher.launch(own, tiles); }},
                         launcher.cycles(tiles)});
  };
  for (UnitTiles tiles : launcher.all_tiles().first(varies ? 2 : launcher.all_tiles().size())) {
    add(tiles);
    if (varies) KernelStep::of(step).build_ahead(estimates.back().candidate.prepare);
    for (const std::int64_t splits : {2, 3, 4, 6, 8, 12}) {
      tiles.splits = splits;
      if (launcher.may_split(tiles) && 2 * splits <= launcher.steps() &&
          splits * product.matrices * product.rows * product.columns <= 1 << 21)
        add(tiles);
    }
  }
  std::ranges::stable_sort(estimates, {}, &Estimate::cycles);
  estimates.resize(std::min(estimates.size(), kCandidates));
  return estimates;
}

std::string_view weights_source() { return kWeightsSource; }

void describe_weights(KernelCall& call, const std::string& name, Array weights,
                      const std::optional<Matrices::Quantisation>& quantisation) {
  call.input(name, weights).define("BLOCK", quantisation ? quantisation->block : 0);
  if (!quantisation) return;
  call.input(name + "_scales", array_of(call.step(), quantisation->scales));
  call.define("HAS_ZEROS", static_cast<bool>(quantisation->zeros));
  if (quantisation->zeros) call.input(name + "_zeros", array_of(call.step(), quantisation->zeros));
}

Array by_columns(Step& step, const Value& second, const Matrices& matrices) {
  Remap remap = whole({matrices.batch, matrices.depth, matrices.columns});
  std::swap(remap.axes[1], remap.axes[2]);
  return matrices.is_transposed ? array_of(step, second) : rearranged(step, second, remap);
}

Array rearranged(Step& step, const Value& value, const Remap& remap) {
  const DataType data = value.type.data;
  if (!value.constant) {
    const Array target = scratch_array(step, data, product(remap.shape()));
    launch_remap(step, remap, array_of(step, value), target);
    return target;
  }
  std::string how = "rearranged";
  for (const Remap::Axis& axis : remap.axes) how += fmt::format(" {} by {}", axis.size, axis.stride);
  return {KernelStep::of(step).derived(how, {*value.constant}, [&] { return apply(remap, *value.constant); }), data};
}

}  // namespace kernlap::ops
