#pragma once

#include "engine/kernels/product.hpp"

namespace kernlap::ops {

/// None unless the step is for a GPU, and a dense 3x3 convolution of stride 1 with known float32 weights. They are
/// judged for `first`: the convolution as it was first planned.
std::vector<Estimate> winograd_candidates(const Step& step, const Product& convolution, const Product& first,
                                          const std::vector<Layer>& chain);

}  // namespace kernlap::ops
