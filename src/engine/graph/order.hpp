#pragma once

#include "kernlap/graph.hpp"

namespace kernlap::graph {

/// The nodes with distinct names, each after its producers and otherwise in the author's order. Throws Error for a
/// cycle, and for a tensor with no source or two.
std::vector<Node> ordered_nodes(const Graph& graph);

}  // namespace kernlap::graph
