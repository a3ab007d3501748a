#include "engine/onnx/functions.hpp"

#include <fmt/format.h>

#include "engine/graph/layer.hpp"

namespace kernlap::onnx {
namespace {

constexpr std::size_t kDeepestCall = 64;
constexpr std::size_t kMostInlinedNodes = 200'000;

/// Where a node stands: in the model's own graph, or in the body of a call.
struct Site {
  std::size_t depth = 0;
  std::size_t call = 0;  ///< 0 outside any.
  std::string prefix = {};
  std::map<std::string, std::string> outer = {};  ///< The caller's names for the function's inputs and outputs.
  Attributes attributes = {};

  std::string tensor(const std::string& name) const {
    if (call == 0 || name.empty()) return name;
    return outer.contains(name) ? outer.at(name) : fmt::format("{}#{}", name, call);
  }
};

class Inliner {
 public:
  explicit Inliner(const Functions& functions) : functions_(functions) {}

  Graph expand(const StoredGraph& stored, const Site& site) {
    if (nesting_++ > graph::kDeepestSubgraph)
      throw Error(fmt::format("its subgraphs nest over {} deep", graph::kDeepestSubgraph));
    Graph graph{stored.graph.inputs, {}, {}, stored.graph.outputs, stored.graph.opset};
    if (site.call > 0) count(graph.inputs.size() + graph.outputs.size() + stored.graph.constants.size());
    for (Graph::Input& input : graph.inputs) input.name = site.tensor(input.name);
    for (std::string& output : graph.outputs) output = site.tensor(output);
    for (const auto& [name, value] : stored.graph.constants) graph.data(site.tensor(name), value);
    for (const StoredNode& node : stored.nodes) add(node, site, graph.nodes);
    --nesting_;
    return graph;
  }

 private:
  void count(std::size_t nodes) {
    if ((inlined_ += nodes) > kMostInlinedNodes)
      throw Error(fmt::format("its functions expand to over {} nodes", kMostInlinedNodes));
  }

  void count_subgraph(const Attribute& attribute) {
    const Graph* inner = subgraph_in(attribute);
    for (const Node& node : inner != nullptr ? std::span(inner->nodes) : std::span<const Node>()) {
      count(1);
      for (const auto& [name, value] : node.attributes) count_subgraph(value);
    }
  }

  void add(const StoredNode& stored, const Site& site, std::vector<Node>& nodes) {
    Node node = static_cast<const Node&>(stored);
    if (site.call > 0) {
      count(1);
      node.name = site.prefix + (node.name.empty() ? node.type : node.name);
    }
    for (auto* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) name = site.tensor(name);
    }
    for (const auto& [name, source] : stored.references) {
      const auto value = site.attributes.find(source);
      if (value != site.attributes.end()) count_subgraph(node.attributes[name] = value->second);
    }
    for (const auto& [name, graph] : stored.graphs) {
      Site inner = site;
      inner.prefix.clear();  // The node's own name goes before those in its subgraphs.
      node.attributes[name] = subgraph(expand(*graph, inner));
    }
    const auto function = functions_.find({node.type, stored.overload});
    if (function == functions_.end()) {
      nodes.push_back(std::move(node));
    } else if (site.depth == kDeepestCall) {
      throw Error(fmt::format("its function {} calls itself, or calls nest over {} deep", node.type, kDeepestCall));
    } else {
      add_body(node, function->second, site.depth + 1, nodes);
    }
  }

  void add_body(const Node& call, const Function& function, std::size_t depth, std::vector<Node>& nodes) {
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size())
      throw Error(fmt::format("the node '{}' has more inputs or outputs than its function {}", call.name, call.type));
    Site site{depth, ++calls_, (call.name.empty() ? fmt::format("{}_{}", call.type, calls_) : call.name) + '/'};
    site.attributes = call.attributes;
    site.attributes.insert(function.defaults.begin(), function.defaults.end());
    for (std::size_t index = 0; index < function.inputs.size(); ++index)
      site.outer[function.inputs[index]] = index < call.inputs.size() ? call.inputs[index] : "";
    for (std::size_t index = 0; index < call.outputs.size(); ++index) {
      if (call.outputs[index].empty()) continue;
      // An output may be one of the inputs, or an earlier output.
      const auto [entry, is_new] = site.outer.emplace(function.outputs[index], call.outputs[index]);
      if (!is_new) nodes.push_back({site.prefix + "Identity", "Identity", {entry->second}, {call.outputs[index]}});
    }
    for (const StoredNode& node : function.nodes) add(node, site, nodes);
  }

  const Functions& functions_;
  std::size_t calls_ = 0;
  std::size_t inlined_ = 0;
  std::size_t nesting_ = 0;
};

}  // namespace

Graph inline_functions(const StoredGraph& graph, const Functions& functions) {
  return Inliner(functions).expand(graph, {});
}

}  // namespace kernlap::onnx
