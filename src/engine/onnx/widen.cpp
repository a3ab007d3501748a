#include "engine/onnx/widen.hpp"

#include "engine/graph/data_types.hpp"
#include "engine/graph/layer.hpp"

namespace kernlap::onnx {
namespace {

using StoredTypes = std::map<std::string, DataType>;

void widen_constant(const std::string& name, Tensor& tensor, StoredTypes& stored) {
  const DataType data = tensor.type().data;
  if (graph::is_real(data) || graph::is_packed(data) || graph::traits(data).bits == 64) return;
  stored[name] = data;
  tensor = tensor.converted(DataType::int64);
}

void find_reads(const Node& node, const StoredTypes& stored, StoredTypes& found) {
  const auto note = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const auto entry = stored.find(name); entry != stored.end()) found.insert(*entry);
    }
  };
  note(node.inputs);
  for (const auto& [name, attribute] : node.attributes) {
    const Graph* inner = subgraph_in(attribute);
    if (inner == nullptr) continue;
    note(inner->outputs);
    for (const Node& inner_node : inner->nodes) find_reads(inner_node, stored, found);
  }
}

}  // namespace

void widen(Graph& graph) {
  StoredTypes stored;
  for (Graph::Input& input : graph.inputs) {
    if (input.data != graph::widened(input.data)) stored[input.name] = input.data;
    input.data = graph::widened(input.data);
  }
  for (auto& [name, value] : graph.constants) widen_constant(name, value, stored);
  for (Node& node : graph.nodes) {
    const auto value = node.attributes.find("value");
    if ((node.type != "Constant" && node.type != "ConstantOfShape") || value == node.attributes.end() ||
        node.outputs.empty())
      continue;
    if (auto* tensor = std::get_if<Tensor>(&value->second)) widen_constant(node.outputs.front(), *tensor, stored);
  }
  for (Node& node : graph.nodes) {
    StoredTypes found;
    find_reads(node, stored, found);
    if (found.empty()) continue;
    std::vector<std::string> names;
    std::vector<std::int64_t> types;
    for (const auto& [name, data] : found) {
      names.push_back(name);
      types.push_back(graph::traits(data).onnx);
    }
    node.attributes[graph::kWidenedAttribute] = std::move(names);
    node.attributes[graph::kStoredAttribute] = std::move(types);
  }
}

}  // namespace kernlap::onnx
