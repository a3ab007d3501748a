#include "engine/graph/resolve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "engine/graph/attributes.hpp"
#include "engine/graph/layer.hpp"
#include "engine/graph/order.hpp"

namespace kernlap::graph {
namespace {

using Names = std::set<std::string>;
using Operators = std::map<std::string, Operator>;

bool makes_any(const Node& node, const Names& tensors) {
  return std::ranges::any_of(node.outputs, [&](const std::string& name) { return tensors.contains(name); });
}

Names needed_tensors(const Graph& graph, const std::vector<Node>& nodes) {
  Names needed(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : nodes | std::views::reverse) {
    if (makes_any(node, needed)) needed.insert(node.inputs.begin(), node.inputs.end());
    needed.erase("");
  }
  return needed;
}

/// "Tile", or "Conv in 3-D". Empty if it is supported.
std::string unsupported_form(const Node& node, int opset, const Operators& operators) {
  const auto meaning = operators.find(node.type);
  if (meaning == operators.end()) return node.type.empty() ? "(no type)" : node.type;
  if (!meaning->second.unsupported) return {};
  const Layer layer{node.name, node.type, opset, node.attributes};
  try {
    const std::string form = meaning->second.unsupported(layer);
    return form.empty() ? form : node.type + ' ' + form;
  } catch (...) {
    rethrow_for(layer);
  }
}

void check_supported(const std::vector<Node>& nodes, const Names& needed, int opset, const Operators& operators) {
  std::map<std::string, std::vector<std::string_view>> missing;
  for (const Node& node : nodes) {
    if (makes_any(node, needed)) missing[unsupported_form(node, opset, operators)].push_back(node.name);
  }
  missing.erase("");
  if (missing.empty()) return;
  std::vector<std::string> parts;
  parts.reserve(missing.size());
  for (const auto& [type, names] : missing) {
    parts.push_back(fmt::format("{} (node '{}'{})", type, names.front(),
                                names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : ""));
  }
  throw Error(fmt::format("{}: {}", counted(parts.size(), "unsupported operator"), fmt::join(parts, ", ")));
}

std::vector<TensorType> types_of(const std::vector<Value>& values) {
  std::vector<TensorType> types;
  for (const Value& value : values) {
    if (value) types.push_back(value.type);
  }
  return types;
}

bool all_known(const std::vector<Value>& values) {
  return std::ranges::all_of(values, [](const Value& value) { return !value || value.constant; });
}

/// Keeps the layers that `tensors` come from, and adds what they read to `tensors`.
void keep_sources(std::vector<Layer>& layers, Names& tensors) {
  std::vector<Layer> kept;
  for (Layer& layer : layers | std::views::reverse) {
    if (std::ranges::none_of(layer.outputs, [&](const Value& value) { return tensors.contains(value.name); })) continue;
    for (const Value& input : layer.inputs) {
      if (input && !input.constant) tensors.insert(input.name);
    }
    kept.push_back(std::move(layer));
  }
  std::ranges::reverse(kept);
  layers = std::move(kept);
}

class Resolver {
 public:
  Resolver(const Graph& graph, const Operators& operators, const Given& given, MemoryLimits limits)
      : graph_(graph), operators_(operators), given_(given), limits_(limits) {
    check_supported(nodes_, needed_, graph.opset, operators);
    result_.inputs = input_types(graph, given, result_.warnings);
    UnknownAttributes unknown;
    for (const Node& node : nodes_) {
      if (makes_any(node, needed_)) unknown.check(node);
    }
    std::ranges::move(unknown.warnings(), std::back_inserter(result_.warnings));
  }

  Resolved run() && {
    while (!try_all_nodes()) {
    }
    Names unknown_outputs;
    for (const std::string& name : graph_.outputs) {
      if (!result_.outputs.emplace_back(values_.at(name)).constant) unknown_outputs.insert(name);
    }
    keep_sources(result_.layers, unknown_outputs);
    return std::move(result_);
  }

 private:
  /// False if a node needed the contents of an input, which is a constant from then on.
  bool try_all_nodes() {
    values_.clear();
    result_.layers.clear();
    result_.nodes.clear();
    folded_bytes_ = 0;
    for (const Value& input : result_.inputs) define(input);
    for (const auto& [name, value] : graph_.constants) {
      if (needed_.contains(name)) define({name, value.type(), value});
    }
    return std::ranges::all_of(nodes_, [&](const Node& node) { return try_node(node); });
  }

  bool try_node(const Node& node) {
    Resolved::Described& described = result_.nodes.emplace_back(Resolved::Described{node.name, node.type});
    if (!makes_any(node, needed_)) return true;
    Layer layer{node.name, node.type, graph_.opset, node.attributes};
    for (const std::string& name : node.inputs) layer.inputs.push_back(name.empty() ? Value() : values_.at(name));
    for (const std::string& name : node.outputs) layer.outputs.push_back({needed_.contains(name) ? name : ""});
    described.inputs = types_of(layer.inputs);
    try {
      try {
        evaluate(layer, operators_.at(node.type));
      } catch (const UnknownContents& unknown) {
        if (!fix_inputs_behind(unknown.tensor)) throw;
        return false;
      }
    } catch (...) {
      rethrow_for(layer);
    }
    described.outputs = types_of(layer.outputs);
    if (!all_known(layer.outputs)) {
      result_.layers.push_back(std::move(layer));
    } else if (!all_known(layer.inputs)) {
      for (const std::string& output : node.outputs) result_.shaped_by[output] = node.inputs;
    }
    return true;
  }

  void evaluate(Layer& layer, const Operator& meaning) {
    meaning.infer(layer);
    for (Value& input : layer.inputs) {
      if (input.constant) input.constant = input.constant->reshaped(input.type.shape);
    }
    for (Value& output : layer.outputs) {
      if (output.constant) output.type = output.constant->type();
      check_size(output);
      if (output && output.type.count() == 0) output.constant = Tensor::of_bytes(output.type, {});
    }
    Value& first = layer.outputs.front();
    if (meaning.is_view && first.type.count() != layer.input(0).type.count())
      throw Error(fmt::format("{} cannot be reshaped to {}", layer.input(0).type.text(), first.type.text()));
    if (meaning.is_view && layer.input(0).constant) first.constant = layer.known(0).reshaped(first.type.shape);
    if (meaning.fold && !all_known(layer.outputs) && all_known(layer.inputs)) fold(layer, meaning);
    for (const Value& output : layer.outputs) {
      if (!output.name.empty()) define(output);
    }
  }

  void fold(Layer& layer, const Operator& meaning) {
    for (const Value& output : layer.outputs) folded_bytes_ += output.type.bytes();
    if (folded_bytes_ > limits_.total) {
      throw Error(fmt::format("the model is too large for the device: its constants pass the {} that it has",
                              format_bytes(static_cast<double>(limits_.total))));
    }
    std::vector<Tensor> results = meaning.fold(layer);
    check_results(layer, results);
    for (std::size_t index = 0; index < layer.outputs.size(); ++index) {
      if (layer.outputs[index]) layer.outputs[index].constant = std::move(results[index]);
    }
  }

  void check_size(const Value& value) const {
    if (value.type.bytes() <= limits_.tensor) return;
    throw Error(fmt::format("the tensor '{}' ({}) is too large for the device: it needs {}, and a buffer may have {}",
                            value.name, value.type.text(), format_bytes(static_cast<double>(value.type.bytes())),
                            format_bytes(static_cast<double>(limits_.tensor))));
  }

  void define(const Value& value) {
    check_size(value);
    values_[value.name] = value;
  }

  /// False if no input is left to fix: `tensor` then comes from a layer that cannot be folded.
  bool fix_inputs_behind(const std::string& tensor) {
    Names sources{tensor};
    keep_sources(result_.layers, sources);
    bool fixed_any = false;
    for (Value& input : result_.inputs) {
      if (input.constant || !sources.contains(input.name)) continue;
      const auto value = given_.values.find(input.name);
      if (value == given_.values.end()) {
        throw Error(fmt::format(
            "the input '{0}' decides a shape, so its contents are needed to compile. Give them with --input "
            "{0}=FILE.npy or CompileOptions::values",
            input.name));
      }
      input.constant = value->second;
      fixed_any = true;
    }
    return fixed_any;
  }

  const Graph& graph_;
  const Operators& operators_;
  const Given& given_;
  const MemoryLimits limits_;
  const std::vector<Node> nodes_ = ordered_nodes(graph_);
  const Names needed_ = needed_tensors(graph_, nodes_);

  std::unordered_map<std::string, Value> values_;
  std::size_t folded_bytes_ = 0;
  Resolved result_;
};

}  // namespace

Resolved resolve(const Graph& graph, const Operators& operators, const Given& given, MemoryLimits limits) {
  return Resolver(graph, operators, given, limits).run();
}

}  // namespace kernlap::graph
