#pragma once

#include "engine/ops/product.hpp"

namespace kernlap::ops {

/// None unless the step is for a GPU, and a dense 3x3 convolution of stride 1 with known weights.
std::vector<Estimate> winograd_candidates(const Step& step, const Product& convolution,
                                          const std::vector<Layer>& chain);

}  // namespace kernlap::ops
