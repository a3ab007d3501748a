// Infers shapes, lowers nodes and folds constants, for one set of input shapes.
#pragma once

#include "engine/graph/input_types.hpp"
#include "engine/graph/layer.hpp"
#include "engine/graph/outline.hpp"
#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// An input with more elements never becomes part of a plan.
inline constexpr std::size_t kMostDecidingElements = 1024;

/// What every plan of a network starts from.
struct Source {
  graph::Outline outline;
  Registry registry;
  std::set<std::string> on_host;
  Types types;
  graph::MemoryLimits limits;
};

/// Gets each stage. For one with an asker, it gives the contents that were read back, or nothing to stop there.
using StageTaker = std::function<std::optional<Tensor>(Resolved)>;

/// The same contents always lead to the same stages, with the same names. Throws Error, naming the node or tensor.
/// The graph must have passed check_support.
void resolve(const Source& source, const graph::Given& given, graph::Memo& memo, const StageTaker& take);

ops::Variation variation_of(const Graph& graph);

}  // namespace kernlap::passes
