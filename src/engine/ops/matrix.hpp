#pragma once

#include "engine/graph/layer.hpp"

namespace kernlap::ops {

/// The layers fused into a Gemm or a MatMul, after one that applies its alpha and its bias.
std::vector<Layer> scaling_chain(const Layer& layer);

}  // namespace kernlap::ops
