#include "engine/onnx/functions.hpp"

#include <fmt/format.h>

namespace kernlap::onnx {
namespace {

constexpr std::size_t kDeepestCall = 64;
constexpr std::size_t kMostInlinedNodes = 200'000;

class Inliner {
 public:
  explicit Inliner(const Functions& functions) : functions_(functions) {}

  void add(StoredNode node, std::size_t depth) {
    if (depth > 0 && ++inlined_ > kMostInlinedNodes)
      throw Error(fmt::format("its functions expand to over {} nodes", kMostInlinedNodes));
    const auto function = functions_.find({node.type, node.overload});
    if (function == functions_.end()) {
      nodes.push_back(std::move(node));
    } else if (depth == kDeepestCall) {
      throw Error(fmt::format("its function {} calls itself, or calls nest over {} deep", node.type, kDeepestCall));
    } else {
      add_body(node, function->second, depth + 1);
    }
  }

  std::vector<Node> nodes;

 private:
  void add_body(const StoredNode& call, const Function& function, std::size_t depth) {
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size())
      throw Error(fmt::format("the node '{}' has more inputs or outputs than its function {}", call.name, call.type));
    const std::size_t number = ++calls_;
    const std::string scope = (call.name.empty() ? fmt::format("{}_{}", call.type, number) : call.name) + '/';
    std::map<std::string, std::string> outer{{"", ""}};
    for (std::size_t index = 0; index < function.inputs.size(); ++index)
      outer[function.inputs[index]] = index < call.inputs.size() ? call.inputs[index] : "";
    for (std::size_t index = 0; index < call.outputs.size(); ++index) {
      if (call.outputs[index].empty()) continue;
      // An output may be one of the inputs, or an earlier output.
      const auto [entry, is_new] = outer.emplace(function.outputs[index], call.outputs[index]);
      if (!is_new) add({{scope + "Identity", "Identity", {entry->second}, {call.outputs[index]}}}, depth);
    }
    for (StoredNode node : function.nodes) {
      node.name = scope + (node.name.empty() ? node.type : node.name);
      for (auto* names : {&node.inputs, &node.outputs}) {
        for (std::string& name : *names)
          name = outer.contains(name) ? outer.at(name) : fmt::format("{}#{}", name, number);
      }
      for (const auto& [name, source] : node.references) {
        const Attributes& given = call.attributes.contains(source) ? call.attributes : function.defaults;
        if (const auto value = given.find(source); value != given.end()) node.attributes[name] = value->second;
      }
      add(std::move(node), depth);
    }
  }

  const Functions& functions_;
  std::size_t calls_ = 0;
  std::size_t inlined_ = 0;
};

}  // namespace

std::vector<Node> inline_functions(std::vector<StoredNode> nodes, const Functions& functions) {
  Inliner inliner(functions);
  for (StoredNode& node : nodes) inliner.add(std::move(node), 0);
  return std::move(inliner.nodes);
}

}  // namespace kernlap::onnx
