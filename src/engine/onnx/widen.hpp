#pragma once

#include "kernlap/graph.hpp"

namespace kernlap::onnx {

/// Gives a graph's inputs and constants the types that load_onnx promises, and notes their own types on the nodes that
/// read them, so that a network computes what the file says.
void widen(Graph& graph);

}  // namespace kernlap::onnx
