// Passes that merge ops into their producers.
#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// Moves each batch normalisation with known statistics into the known weights of the convolution before it.
void fold_batch_norms(Resolved& stage, graph::Memo& memo);

/// Moves ops that have a formula into the `fused` list of a producer that takes them. Without `across_nodes`, only the
/// parts of one node come together.
void fuse_elementwise(Resolved& stage, bool across_nodes);

}  // namespace kernlap::passes
