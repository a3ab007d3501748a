// From ONNX Runtime's view of a graph to ours. What cannot be read throws Error.
#pragma once

#include "kernlap/graph.hpp"
#include "ort/api.hpp"

namespace kernlap::ort {

/// Empty unless it is a tensor of a type that the engine has.
std::optional<DataType> data_type_of(const Ort::ConstValueInfo& value);
TensorType type_of(const Ort::ConstValue& tensor);
/// With those that its subgraphs read, and without those that are left out.
std::vector<Ort::ConstValueInfo> operands_of(const Ort::ConstNode& node);

/// Whether the engine can run it, subgraphs and all. Any `graph` of the model says what it means.
bool is_supported(const Ort::ConstNode& node, const Ort::ConstGraph& graph);

/// The nodes of `part`, with the inputs and outputs of the node that stands for them. It copies the weights.
Graph graph_of(const Ort::ConstGraph& part, const Ort::ConstNode& fused);

}  // namespace kernlap::ort
