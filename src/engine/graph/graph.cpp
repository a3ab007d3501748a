#include "kernlap/graph.hpp"

#include "engine/graph/layer.hpp"
#include "engine/graph/tensor_owner.hpp"

namespace kernlap {

/// A new alternative in Attribute would change the ABI, so a subgraph is the owner of a tensor with no elements.
Attribute subgraph(Graph graph) {
  return detail::TensorOwner::make({DataType::float32, {0}}, {}, std::make_shared<const Graph>(std::move(graph)));
}

const Graph* subgraph_in(const Attribute& attribute) {
  const auto* tensor = std::get_if<Tensor>(&attribute);
  return tensor != nullptr ? detail::TensorOwner::find<Graph>(*tensor) : nullptr;
}

Graph with_precision(Graph graph, DataType precision) {
  if (precision != DataType::float32 && precision != DataType::float16)
    throw Error("a precision must be float32 or float16");
  for (Node& node : graph.nodes) {
    node.attributes.erase(graph::kHalvedAttribute);
    if (precision == DataType::float16) node.attributes[graph::kHalvedAttribute] = 1;
  }
  return graph;
}

std::string Graph::input(std::string name, std::vector<Dimension> dimensions, DataType data) {
  inputs.push_back({name, data, std::move(dimensions)});
  return name;
}

std::string Graph::data(std::string name, Tensor value) {
  if (!constants.emplace(name, std::move(value)).second)
    throw Error("there is already a constant named '" + name + "'");
  return name;
}

std::string Graph::add(std::string type, std::string name, std::vector<std::string> operands, Attributes attributes) {
  nodes.push_back({name, std::move(type), std::move(operands), {name}, std::move(attributes)});
  return name;
}

}  // namespace kernlap
