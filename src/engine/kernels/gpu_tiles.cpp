#include "engine/kernels/gpu_tiles.hpp"

#include "engine/kernels/product.hpp"
#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

const std::vector<Tiles> kTiles{{128, 128, 8, 8, 8, 1}, {128, 128, 16, 8, 8, 1}, {128, 64, 16, 8, 8, 1},
                                {64, 128, 16, 8, 8, 1}, {128, 64, 16, 8, 4, 1},  {64, 64, 16, 8, 4, 1},
                                {32, 128, 8, 8, 4, 1},  {64, 64, 32, 8, 4, 2},   {32, 64, 16, 4, 4, 1},
                                {64, 32, 32, 8, 4, 4},  {32, 32, 64, 4, 4, 4},   {16, 16, 128, 4, 4, 16},
                                {16, 4, 256, 4, 4, 64}, {16, 32, 16, 4, 4, 2}};

constexpr double kSecondLaunch = 9000;

/// In cycles of a compute unit with 128 lanes. It only has to put the candidates in a fair order.
double estimated_cycles(const Tiles& tiles, const Product& product, std::int64_t units) {
  constexpr double kStepLatency = 700;
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const std::int64_t results = tiles.item_filters * tiles.item_pixels;
  const std::int64_t per_unit = divide_up(tiles.groups(product), units);
  const std::int64_t resident = std::min(per_unit, std::max<std::int64_t>(32768 / results / tiles.group_size(), 1));
  const double steps = real(tiles.padded_depth(product) / tiles.splits / tiles.depth);

  const double multiplies = real(tiles.filters * tiles.pixels * tiles.depth) / 128;
  const double reads = multiplies * 3 * real(tiles.item_filters + tiles.item_pixels) / real(results);
  const double fetches =
      real((tiles.filters + (product.window.is_pointwise() ? 1 : 2) * tiles.pixels) * tiles.depth) / 16;
  const double step = std::max(real(resident) * (multiplies + reads / 2 + fetches), kStepLatency);
  const double stores = real(tiles.filters * tiles.pixels * (tiles.splits > 1 ? 3 : 1) * resident) / 8;
  return real(per_unit) / real(resident) * (steps * step + stores + kStepLatency) +
         (tiles.splits > 1 ? kSecondLaunch : 0);
}

}  // namespace

std::string Tiles::text() const {
  return fmt::format("{}x{}x{} by {}x{}, {} slices, {} splits", filters, pixels, depth, item_filters, item_pixels,
                     slices, splits);
}

std::int64_t Tiles::local_bytes() const {
  return std::max(2 * depth * (filters + pixels), slices > 1 ? slices * filters * pixels : 0) *
         std::int64_t{sizeof(float)};
}

std::int64_t Tiles::groups(const Product& product) const {
  return divide_up(product.filters, filters) * divide_up(product.pixels(), pixels) * product.groups * splits;
}

std::int64_t Tiles::padded_depth(const Product& product) const {
  return round_up(std::max<std::int64_t>(product.depth(), 1), depth * splits);
}

std::span<const Tiles> all_tiles() { return kTiles; }

void describe_tiles(KernelCall& call, const Tiles& tiles) {
  call.define("TILE_FILTERS", tiles.filters).define("TILE_PIXELS", tiles.pixels).define("TILE_DEPTH", tiles.depth);
  call.define("ITEM_FILTERS", tiles.item_filters).define("ITEM_PIXELS", tiles.item_pixels);
  call.define("SLICES", tiles.slices).define("SPLITS", tiles.splits);
}

std::vector<std::pair<Tiles, double>> ranked_tiles(const Step& step, const Product& product, std::size_t count,
                                                   std::span<const Tiles> among) {
  constexpr std::int64_t kMostSplitResults = 1 << 24;
  const std::int64_t local_bytes = local_memory(step);
  const std::int64_t units = compute_units(step);
  const std::int64_t most_items = largest_group(step);
  std::vector<std::pair<Tiles, double>> ranked;
  // Each shape of tile comes unsplit, and with its best split.
  for (Tiles tiles : among) {
    if (tiles.group_size() > most_items || tiles.local_bytes() > local_bytes) continue;
    ranked.emplace_back(tiles, estimated_cycles(tiles, product, units));
    std::optional<std::pair<Tiles, double>> best;
    for (const std::int64_t splits : {2, 3, 4, 6, 8, 12, 16, 32}) {
      tiles.splits = splits;
      if (2 * splits * tiles.depth > product.depth() || splits * product.results() > kMostSplitResults) break;
      if (const double cycles = estimated_cycles(tiles, product, units); !best || cycles < best->second)
        best = {tiles, cycles};
    }
    if (best) ranked.push_back(*best);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.second; });
  ranked.resize(std::min(ranked.size(), count));
  return ranked;
}

double cycles_to_move(const Step& step, std::int64_t values) {
  constexpr double kValuesPerCycle = 2;
  return kSecondLaunch + static_cast<double>(values) / static_cast<double>(compute_units(step)) / kValuesPerCycle;
}

}  // namespace kernlap::ops
