#pragma once

#include "engine/network/recipe.hpp"
#include "kernlap/network.hpp"

namespace kernlap::network {

struct Compiled {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<LayerInfo> layers;
  std::vector<std::string> warnings;
  graph::MemoryLimits limits;
  Recipe recipe;  ///< With its programs built.
};

Compiled compile(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry);

}  // namespace kernlap::network
