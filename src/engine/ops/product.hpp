// One implicit matrix product serves Conv, ConvTranspose, Gemm and MatMul. For each group, it multiplies filters x
// depth weights by the depth x pixels windows of the input, which are never stored.
#pragma once

#include "engine/ops/gpu_tiles.hpp"
#include "engine/ops/window.hpp"

namespace kernlap::ops {

struct Product {
  std::int64_t images = 1;
  std::int64_t groups = 1;
  std::int64_t channels = 1;  ///< In each group, as are `filters`.
  std::int64_t filters = 1;
  Window window = {};

  /// Within one group of one image of the input.
  std::int64_t channel_stride = 1;
  std::int64_t pixel_stride = 1;
  /// The result is pixels x filters, as for matrices, rather than filters x pixels.
  bool filters_last = false;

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
  /// Whether each pixel of the result reads just the same pixel of the input.
  bool is_pointwise() const;
};

/// Known ones are packed now, and others in each run.
using Weights = std::variant<Tensor, Step::Memory>;
inline Weights weights_from(Step& step, const Value& value) {
  return value.constant ? Weights(*value.constant) : step.read(value);
}

struct ProductLaunch {
  std::string name;
  Product product;
  Step::Memory input;
  Weights weights;
  Step::Memory target;
  std::vector<Layer> chain;  ///< The epilogue, which begins with the layer's first output.
};

/// In the form for a CPU, if there are no tiles.
void launch_product(Step& step, ProductLaunch launch, const std::optional<Tiles>& tiles);

struct Estimate {
  Step::Candidate candidate;
  double cycles = 0;
};

/// Has the step choose among tiles for `product`, and `others`. `describe` is called for each that is prepared.
void choose_product(Step& step, const Product& product, const std::function<ProductLaunch(Step&)>& describe,
                    std::vector<Estimate> others = {});

}  // namespace kernlap::ops
