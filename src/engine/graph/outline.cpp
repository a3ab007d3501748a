#include "engine/graph/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <queue>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "engine/graph/layer.hpp"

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

using Items = std::vector<Outline::Item>;

/// For each node, those that make its inputs. What nothing makes goes to `captured`, or is an error if that is null.
std::vector<std::vector<std::size_t>> producers_of(const Graph& graph, const Items& nodes,
                                                   std::set<std::string>* captured) {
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
    for (const std::string& output : nodes[index].node.outputs) {
      if (!output.empty()) define(output, index);
    }
  }
  if (graph.outputs.empty()) throw Error("the graph has no outputs");
  for (const std::string& output : graph.outputs) {
    if (sources.contains(output) && !output.empty()) continue;
    if (output.empty() || captured == nullptr) throw Error(fmt::format("nothing makes the output '{}'", output));
    captured->insert(output);
  }

  std::vector<std::vector<std::size_t>> producers(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string& input : nodes[index].reads) {
      const auto source = sources.find(input);
      if (source != sources.end()) {
        if (source->second) producers[index].push_back(*source->second);
      } else if (captured != nullptr) {
        captured->insert(input);
      } else {
        throw Error(fmt::format("node '{}' reads '{}', which nothing makes", nodes[index].node.name, input));
      }
    }
  }
  return producers;
}

Items in_order(Items nodes, const std::vector<std::vector<std::size_t>>& producers) {
  std::vector<std::vector<std::size_t>> consumers(nodes.size());
  std::vector<std::size_t> missing(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::size_t producer : producers[index]) consumers[producer].push_back(index);
    missing[index] = producers[index].size();
    if (missing[index] == 0) ready.push(index);
  }
  Items ordered;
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
  throw Error(fmt::format("the graph has a cycle: node '{}' depends on its own output", nodes[stuck].node.name));
}

Outline::Item item_for(Node node, std::size_t depth) {
  Outline::Item item{std::move(node)};
  item.reads = item.node.inputs;
  std::erase(item.reads, "");
  for (const auto& [name, attribute] : item.node.attributes) {
    const Graph* inner = subgraph_in(attribute);
    if (inner == nullptr) continue;
    const auto& outline = item.subgraphs[name] = std::make_shared<const Outline>(*inner, depth + 1);
    item.reads.insert(item.reads.end(), outline->captured.begin(), outline->captured.end());
  }
  return item;
}

}  // namespace

Outline::Outline(Graph source, std::size_t depth) : graph(std::move(source)) {
  constexpr std::size_t kMostNodes = 100'000;
  if (graph.nodes.size() > kMostNodes)
    throw Error(fmt::format("{} nodes are over the limit of {}", graph.nodes.size(), kMostNodes));
  if (depth > kDeepestSubgraph) throw Error(fmt::format("its subgraphs nest over {} deep", kDeepestSubgraph));
  name_nodes(graph.nodes);
  for (Node& node : std::exchange(graph.nodes, {})) items.push_back(item_for(std::move(node), depth));
  const auto producers = producers_of(graph, items, depth > 0 ? &captured : nullptr);
  items = in_order(std::move(items), producers);

  needed.insert(graph.outputs.begin(), graph.outputs.end());
  for (Item& item : items | std::views::reverse) {
    item.is_needed = std::ranges::any_of(item.node.outputs, [&](const auto& name) { return needed.contains(name); });
    for (const std::string& name : item.reads) {
      if (item.is_needed && needed.insert(name).second) item.last_to_read.push_back(name);
    }
  }
}

}  // namespace kernlap::graph
