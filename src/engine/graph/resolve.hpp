// Shape inference and constant folding.
#pragma once

#include "engine/graph/input_types.hpp"

namespace kernlap::graph {

/// In bytes.
struct MemoryLimits {
  std::size_t tensor = 0;
  std::size_t total = 0;
};

struct Resolved {
  struct Described {
    std::string name;
    std::string type;
    std::vector<TensorType> inputs = {};
    std::vector<TensorType> outputs = {};
  };

  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Layer> layers;     ///< In order. Without those that were folded, or that no output needs.
  std::vector<Described> nodes;  ///< In order, all of them.
  /// For each tensor that was worked out from the shapes of others, as prior boxes are: those others.
  std::map<std::string, std::vector<std::string>> shaped_by;
  std::vector<std::string> warnings;
};

/// Throws Error, naming the node or tensor, or listing every operator that `operators` lacks.
Resolved resolve(const Graph& graph, const std::map<std::string, Operator>& operators, const Given& given,
                 MemoryLimits limits);

}  // namespace kernlap::graph
