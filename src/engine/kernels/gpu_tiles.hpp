#pragma once

#include "engine/kernels/kernel_call.hpp"

namespace kernlap::ops {

struct Product;

/// How product_gpu.cl and matrices_gpu.cl share out their work. A matrix's columns are filters, and its rows pixels.
struct Tiles {
  std::int64_t filters;
  std::int64_t pixels;
  std::int64_t depth;
  std::int64_t item_filters;
  std::int64_t item_pixels;
  std::int64_t slices;
  std::int64_t splits = 1;

  std::int64_t group_size() const { return filters / item_filters * (pixels / item_pixels) * slices; }
  std::string text() const;
  std::int64_t local_bytes() const;
  std::int64_t groups(const Product& product) const;
  std::int64_t padded_depth(const Product& product) const;
};

/// Each shape of tile for convolutions, unsplit.
std::span<const Tiles> all_tiles();

/// Gives a kernel TILE_FILTERS, ITEM_FILTERS, the same for PIXELS, TILE_DEPTH, SLICES and SPLITS.
void describe_tiles(KernelCall& call, const Tiles& tiles);

/// At most `count` that the device can run, each with an estimate of its cycles, fewest first.
std::vector<std::pair<Tiles, double>> ranked_tiles(const Step& step, const Product& product, std::size_t count,
                                                   std::span<const Tiles> among = all_tiles());

/// The same estimate, for a launch that only reads and writes this many values.
double cycles_to_move(const Step& step, std::int64_t values);

}  // namespace kernlap::ops
