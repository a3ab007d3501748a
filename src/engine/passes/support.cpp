#include "engine/passes/support.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "engine/graph/layer.hpp"
#include "engine/registry/definition.hpp"

namespace kernlap::passes {
namespace {

/// A hint about memory that old exporters put on many operators.
constexpr std::string_view kLegacyHint = "consumed_inputs";

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word.begin(), word.end());
  }
  std::ranges::sort(words);
  return words;
}

using Users = std::vector<std::string>;

std::string first_of(std::string_view kind, const Users& names) {
  return fmt::format("({} '{}'{})", kind, names.front(),
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

std::string listed(std::string_view kind, const std::map<std::string, Users>& found) {
  std::vector<std::string> parts;
  parts.reserve(found.size());
  for (const auto& [what, names] : found) parts.push_back(fmt::format("{} {}", what, first_of(kind, names)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

class Survey {
 public:
  Survey(const Registry& registry, int opset) : registry_(registry), opset_(opset) {}

  void visit(const graph::Outline& outline, const std::string& outer) {
    for (const graph::Outline::Item& item : outline.items) {
      const std::string name = inner_name(outer, item.node.name);
      names.insert(name);
      if (!item.is_needed) continue;
      check(item.node, name);
      for (const auto& [attribute, inner] : item.subgraphs) visit(*inner, name);
    }
  }

  std::set<std::string> names;
  std::map<std::string, Users> operators;  ///< By "Tile", or "Cast to string".
  std::map<std::string, Users> types;
  std::map<std::pair<const ops::Definition*, std::string>, Users> attributes;

 private:
  void check(const Node& node, const std::string& name) {
    if (node.attributes.contains(graph::kUnreadableAttribute)) return types[node.type].push_back(node.outputs.front());
    const Operator* meaning = registry_.find(node.type);
    if (meaning == nullptr) return operators[node.type.empty() ? "(no type)" : node.type].push_back(name);
    Layer layer{name, node.type, opset_, node.attributes};
    const ops::Definition* definition = ops::definition_behind(node.type, *meaning);
    for (const std::string& input : definition != nullptr ? std::span(node.inputs) : std::span<const std::string>())
      layer.inputs.push_back({input});
    try {
      const std::string form = meaning->unsupported ? meaning->unsupported(layer) : "";
      if (!form.empty()) operators[node.type + ' ' + form].push_back(name);
    } catch (...) {
      graph::rethrow_for(layer);
    }
    for (const auto& [attribute, value] : node.attributes) {
      if (definition != nullptr && attribute != kLegacyHint && !attribute.starts_with(graph::kOwnPrefix) &&
          std::ranges::count(words_of(definition->attributes), attribute) == 0) {
        attributes[{definition, attribute}].push_back(name);
      }
    }
  }

  const Registry& registry_;
  const int opset_;
};

}  // namespace

std::string inner_name(const std::string& outer, const std::string& name) {
  return outer.empty() ? name : outer + (name.starts_with('/') ? "" : "/") + name;
}

std::vector<std::string> check_support(const graph::Outline& outline, const Registry& registry,
                                       const std::set<std::string>& on_host) {
  Survey survey(registry, outline.graph.opset);
  survey.visit(outline, "");
  std::vector<std::string> faults;
  if (!survey.operators.empty())
    faults.push_back(fmt::format("{}: {}", counted(survey.operators.size(), "unsupported operator"),
                                 listed("node", survey.operators)));
  if (!survey.types.empty()) {
    faults.push_back(fmt::format(
        "{}: {}. Export the model with tensors of floats of 16 bits or more, integers of 4 bits or more, or booleans",
        counted(survey.types.size(), "unsupported type"), listed("tensor", survey.types)));
  }
  if (!faults.empty()) throw Error(fmt::format("{}", fmt::join(faults, "; ")));
  for (const std::string& name : on_host) {
    if (!survey.names.contains(name)) throw Error(fmt::format("there is no node named '{}' to run on the host", name));
  }

  std::vector<std::string> warnings;
  for (const auto& [key, users] : survey.attributes) {
    const std::vector<std::string_view> known = words_of(key.first->attributes);
    warnings.push_back(fmt::format("The built-in {} has no attribute '{}', and ignores it {}. It has {}.",
                                   key.first->type, key.second, first_of("node", users),
                                   known.empty() ? "none" : fmt::format("{}", fmt::join(known, ", "))));
  }
  return warnings;
}

}  // namespace kernlap::passes
