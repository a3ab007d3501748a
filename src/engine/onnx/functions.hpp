// The functions that a model defines for itself.
#pragma once

#include "kernlap/graph.hpp"

namespace kernlap::onnx {

struct StoredGraph;

/// A node as a file has it.
struct StoredNode : Node {
  std::string overload;
  /// In a function: for each attribute, the caller's attribute that gives its value.
  std::map<std::string, std::string> references;
  std::map<std::string, std::shared_ptr<const StoredGraph>> graphs;  ///< By attribute.
};

struct StoredGraph {
  Graph graph;  ///< Without its nodes.
  std::vector<StoredNode> nodes;
};

struct Function {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes defaults;
  std::vector<StoredNode> nodes;
};

/// By the type of the nodes that call them, and their overload.
using Functions = std::map<std::pair<std::string, std::string>, Function>;

/// Replaces each call with the function's nodes, whose names begin with the call's. Throws Error for a call that does
/// not fit its function, and past the limits on nesting and on nodes.
Graph inline_functions(const StoredGraph& graph, const Functions& functions);

}  // namespace kernlap::onnx
