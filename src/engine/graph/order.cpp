#include "engine/graph/order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <queue>
#include <set>
#include <unordered_map>

namespace kernlap::graph {
namespace {

void name_nodes(std::vector<Node>& nodes) {
  std::set<std::string> taken;
  std::vector<std::size_t> nameless;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].name.empty() || !taken.insert(nodes[index].name).second) nameless.push_back(index);
  }
  for (const std::size_t index : nameless) {
    std::string& name = nodes[index].name;
    do {
      name = fmt::format("{}_{}", name.empty() ? nodes[index].type : name, index);
    } while (!taken.insert(name).second);
  }
}

/// For each node, those that make its inputs.
std::vector<std::vector<std::size_t>> producers_of(const Graph& graph, const std::vector<Node>& nodes) {
  std::unordered_map<std::string, std::optional<std::size_t>> sources;
  const auto define = [&](const std::string& tensor, std::optional<std::size_t> node) {
    if (!sources.emplace(tensor, node).second) throw Error(fmt::format("the tensor '{}' is defined twice", tensor));
  };
  for (const Graph::Input& input : graph.inputs) {
    if (input.name.empty()) throw Error("an input of the graph has no name");
    define(input.name, {});
  }
  for (const auto& [name, value] : graph.constants) define(name, {});
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string& output : nodes[index].outputs) {
      if (!output.empty()) define(output, index);
    }
  }
  if (graph.outputs.empty()) throw Error("the graph has no outputs");
  for (const std::string& output : graph.outputs) {
    if (output.empty() || !sources.contains(output)) throw Error(fmt::format("nothing makes the output '{}'", output));
  }

  std::vector<std::vector<std::size_t>> producers(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string& input : nodes[index].inputs) {
      if (input.empty()) continue;
      const auto source = sources.find(input);
      if (source == sources.end())
        throw Error(fmt::format("node '{}' reads '{}', which nothing makes", nodes[index].name, input));
      if (source->second) producers[index].push_back(*source->second);
    }
  }
  return producers;
}

}  // namespace

std::vector<Node> ordered_nodes(const Graph& graph) {
  constexpr std::size_t kMostNodes = 100'000;
  if (graph.nodes.size() > kMostNodes)
    throw Error(fmt::format("{} nodes are over the limit of {}", graph.nodes.size(), kMostNodes));
  std::vector<Node> nodes = graph.nodes;
  name_nodes(nodes);
  const auto producers = producers_of(graph, nodes);

  std::vector<std::vector<std::size_t>> consumers(nodes.size());
  std::vector<std::size_t> missing(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::size_t producer : producers[index]) consumers[producer].push_back(index);
    missing[index] = producers[index].size();
    if (missing[index] == 0) ready.push(index);
  }
  std::vector<Node> ordered;
  while (!ready.empty()) {
    const std::size_t index = ready.top();
    ready.pop();
    ordered.push_back(std::move(nodes[index]));
    for (const std::size_t consumer : consumers[index]) {
      if (--missing[consumer] == 0) ready.push(consumer);
    }
  }
  if (ordered.size() == nodes.size()) return ordered;

  // Every node that is left has a producer that is left, so walking back for long enough ends inside a cycle.
  std::size_t stuck = std::ranges::max_element(missing) - missing.begin();
  for (std::size_t steps = 0; steps < nodes.size(); ++steps)
    stuck = *std::ranges::find_if(producers[stuck], [&](std::size_t producer) { return missing[producer] > 0; });
  throw Error(fmt::format("the graph has a cycle: node '{}' depends on its own output", nodes[stuck].name));
}

}  // namespace kernlap::graph
