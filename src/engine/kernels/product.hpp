// One implicit matrix product serves Conv and ConvTranspose. For each group, it multiplies filters x
// depth weights by the depth x pixels windows of the input, which are never stored.
#pragma once

#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/gpu_tiles.hpp"
#include "engine/kernels/window.hpp"

namespace kernlap::ops {

struct Product {
  std::int64_t images = 1;
  std::int64_t groups = 1;
  std::int64_t channels = 1;  ///< In each group, as are `filters`.
  std::int64_t filters = 1;
  Window window = {};

  /// Its pixels are not an image's, but are a multiple of four that grows with the batch.
  bool has_batched_pixels = false;

  /// Of the weights as they are given. One filter's taps for one channel are always together.
  struct {
    std::int64_t group = 0;
    std::int64_t filter = 0;
    std::int64_t channel = 0;
    bool reversed = false;
  } weights = {};

  std::int64_t depth() const { return channels * window.taps(); }
  std::int64_t pixels() const { return images * window.output_pixels(); }
  std::int64_t results() const { return groups * filters * pixels(); }
};

/// Known ones are packed now, and others in each run.
struct Weights {
  Value value;
  /// What is done to known ones first, if anything, and a name for it.
  std::function<Tensor(const Tensor&)> transform = {};
  std::string how = {};
};

struct ProductLaunch {
  std::string name;
  Product product;
  Array input;
  Weights weights;
  Array target;
  std::vector<Layer> chain;  ///< The epilogue, which begins with the layer's first output.
};

/// In the form for a CPU, if there are no tiles.
void launch_product(Step& step, const ProductLaunch& launch, const std::optional<Tiles>& tiles);

struct Estimate {
  Step::Candidate candidate;
  double cycles = 0;
};

/// Has the step choose among them, the cheapest first.
void choose_best(Step& step, std::vector<Estimate> estimates);

/// For kernels whose depth is split: adds up `splits` results that lie one after another, and applies the epilogue.
void launch_sum_of_splits(Step& step, std::int64_t splits, Array parts, Array target, const std::vector<Layer>& chain,
                          std::int64_t results, Rows rows);

/// Has the step choose among tiles for `product`, and `others`. `describe` is called for each that is prepared.
void choose_product(Step& step, const Product& product, const std::function<ProductLaunch(Step&)>& describe,
                    std::vector<Estimate> others = {});

}  // namespace kernlap::ops
