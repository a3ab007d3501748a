#pragma once

#include "ops/product.hpp"

namespace kernlap::ops {

/// How product_gpu.cl shares out its work.
struct Tiles {
  std::int64_t filters;
  std::int64_t pixels;
  std::int64_t depth;
  std::int64_t item_filters;
  std::int64_t item_pixels;
  std::int64_t slices;
  std::int64_t splits = 1;

  std::int64_t group_size() const { return filters / item_filters * (pixels / item_pixels) * slices; }
  std::int64_t local_bytes() const;
  std::int64_t groups(const Product& product) const;
  std::int64_t padded_depth(const Product& product) const;
};

/// Those that the device can run, with the likely fastest first. Throws Error if there are none.
std::vector<Tiles> ranked_tiles(const Step& step, const Product& product);

}  // namespace kernlap::ops
