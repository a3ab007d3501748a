#pragma once

#include <set>

#include "kernlap/graph.hpp"

namespace kernlap::graph {

/// What can be said of a graph and its subgraphs without knowing any operator or shape.
struct Outline {
  struct Item {
    Node node;                            ///< With a name that no other in its graph has.
    std::vector<std::string> reads = {};  ///< Its inputs, and what its subgraphs read from around them.
    std::map<std::string, std::shared_ptr<const Outline>> subgraphs = {};  ///< By attribute.
    bool is_needed = false;
    std::vector<std::string> last_to_read = {};
  };

  /// Throws Error for a cycle, for a tensor with no source or two, and past the limits on nodes and nesting.
  explicit Outline(Graph source, std::size_t depth = 0);

  Graph graph;                     ///< Without its nodes.
  std::vector<Item> items;         ///< Each after its producers, and otherwise in the author's order.
  std::set<std::string> needed;    ///< The tensors that the outputs come from.
  std::set<std::string> captured;  ///< What a subgraph reads from around it.
};

}  // namespace kernlap::graph
