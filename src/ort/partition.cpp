#include "ort/partition.hpp"

#include <map>

#include "ort/graph_reader.hpp"

namespace kernlap::ort {
namespace {

bool can_take(const Ort::ConstNode& node, const Ort::ConstGraph& graph) {
  // Older runtimes do not give a part the tensors that only its subgraphs read.
  return (runtime_version >= std::array{1, 28, 0} || node.GetImplicitInputs().empty()) && is_supported(node, graph);
}

class Partitioner {
 public:
  explicit Partitioner(const Ort::ConstGraph& graph) {
    std::unordered_map<std::string, std::size_t> makers;
    for (const Ort::ConstNode& node : graph.GetNodes()) {
      Item& item = items_.emplace_back(Item{node, node.GetEpName().empty() && can_take(node, graph)});
      for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
        if (output == nullptr) continue;
        makers[output.GetName()] = items_.size() - 1;
        if (output.IsGraphOutput() && !data_type_of(output)) item.is_taken = false;
      }
    }
    for (Item& item : items_) {
      for (const Ort::ConstValueInfo& operand : operands_of(item.node)) {
        const auto maker = makers.find(operand.GetName());
        const bool can_cross = data_type_of(operand).has_value();
        maker != makers.end() ? item.sources.push_back({maker->second, can_cross}) : void(item.is_taken &= can_cross);
      }
    }
  }

  std::vector<std::vector<const OrtNode*>> parts() && {
    do number_stages();
    while (give_up_bad_crossings());
    std::map<std::size_t, std::vector<const OrtNode*>> by_stage;
    for (const Item& item : items_) {
      if (item.is_taken) by_stage[item.stage].push_back(item.node);
    }
    std::vector<std::vector<const OrtNode*>> result(by_stage.size());
    std::ranges::transform(by_stage, result.begin(), [](const auto& entry) { return entry.second; });
    return result;
  }

 private:
  struct Source {
    std::size_t item;
    bool can_cross;
  };
  struct Item {
    Ort::ConstNode node;
    bool is_taken;
    std::vector<Source> sources = {};
    std::size_t stage = 0;  ///< The most times that any path to it leaves the engine.
  };

  /// ONNX Runtime lists a node after its sources.
  void number_stages() {
    for (Item& item : items_) {
      item.stage = 0;
      for (const Source& source : item.sources) {
        const Item& from = items_[source.item];
        item.stage = std::max(item.stage, from.stage + (from.is_taken && !item.is_taken ? 1 : 0));
      }
    }
  }

  /// A sequence, or a value of unknown type, must stay within a part or outside them all.
  bool give_up_bad_crossings() {
    bool gave_up = false;
    for (Item& item : items_) {
      for (const Source& source : item.sources) {
        Item& from = items_[source.item];
        if (source.can_cross || (from.is_taken == item.is_taken && (!item.is_taken || from.stage == item.stage)))
          continue;
        from.is_taken = item.is_taken = false;
        gave_up = true;
      }
    }
    return gave_up;
  }

  std::vector<Item> items_;
};

}  // namespace

std::vector<std::vector<const OrtNode*>> partition(const Ort::ConstGraph& graph) {
  // Subgraphs are offered first. Cutting up one would keep us from taking its node whole. The first runtimes give the
  // parts of two subgraphs the same name, and then fail.
  const Ort::ConstNode outer = graph.GetParentNode();
  if (outer != nullptr && (runtime_version < std::array{1, 24, 4} || can_take(outer, graph))) return {};
  return Partitioner(graph).parts();
}

}  // namespace kernlap::ort
