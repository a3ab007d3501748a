#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// Makes one product of those that give an attention its queries, keys and values from the same tensor. It gets the
/// first one's row, and the others are fused into that.
void merge_projections(Resolved& stage, graph::Memo& memo);

}  // namespace kernlap::passes
