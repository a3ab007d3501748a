// Passes that merge layers into their producers.
#pragma once

#include <set>

#include "engine/graph/resolve.hpp"

namespace kernlap::graph {

/// For each layer that has gone, the one that does its work now.
using Merged = std::map<std::string, std::string>;

/// Moves each batch normalisation with known statistics into the known weights of the convolution before it, unless it
/// is named in `keep`.
Merged fold_batch_norms(Resolved& graph, const std::set<std::string>& keep);

/// Moves layers that have a formula into the `fused` list of a producer that is named in `takers`.
Merged fuse_elementwise(Resolved& graph, const std::set<std::string>& takers);

}  // namespace kernlap::graph
