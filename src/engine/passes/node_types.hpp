// Giving a node its inputs in other types than the graph says.
#pragma once

#include "engine/graph/outline.hpp"
#include "engine/terms/term.hpp"

namespace kernlap::passes {

/// Gives back their own types to the tensors that load_onnx widened. `term_named` finds those that the node reads.
void restore_types(const graph::Outline::Item& item, const std::function<ops::Term&(const std::string&)>& term_named);

/// Whether with_precision asked for float16. A graph that has that type itself stays as it is.
bool is_halved(const Graph& graph, const std::vector<graph::Outline::Item>& items);

/// For a built-in node of such a graph. Products narrow their operands, and the type spreads from there through the
/// nodes that can take it. The others get float32 back.
void halve(ops::Call& call, const ops::Definition& definition);

/// As float32 if it is a tensor of float16.
ops::Term unhalved(const ops::Term& term);

}  // namespace kernlap::passes
