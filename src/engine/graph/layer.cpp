#include "engine/graph/layer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace kernlap {
namespace {

struct AttributeText {
  std::string operator()(const Tensor& tensor) const { return tensor.type().text(); }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

template <class Wanted>
const Wanted* attribute_as(const Layer& layer, std::string_view name) {
  const auto found = layer.attributes.find(name);
  return found != layer.attributes.end() ? std::get_if<Wanted>(&found->second) : nullptr;
}

template <class Wanted>
Wanted attribute_or(const Layer& layer, std::string_view name, std::optional<Wanted> fallback, std::string_view kind) {
  if (const auto* value = attribute_as<Wanted>(layer, name)) return *value;
  if (layer.has(name)) throw Error(fmt::format("the attribute '{}' must be {}", name, kind));
  if (!fallback) throw Error(fmt::format("the attribute '{}' is missing", name));
  return std::move(*fallback);
}

}  // namespace

const Value& Layer::input(std::size_t index) const {
  if (!has_input(index)) throw Error(fmt::format("input {} is missing", index));
  return inputs[index];
}

const Tensor& Layer::known(std::size_t index) const {
  const Value& value = input(index);
  if (!value.constant) throw graph::UnknownContents(value.name);
  return *value.constant;
}

std::int64_t Layer::integer(std::string_view attribute, std::optional<std::int64_t> fallback) const {
  return attribute_or(*this, attribute, fallback, "an integer");
}

float Layer::real(std::string_view attribute, std::optional<float> fallback) const {
  if (const auto* whole = attribute_as<std::int64_t>(*this, attribute)) return static_cast<float>(*whole);
  return static_cast<float>(attribute_or<double>(*this, attribute, fallback, "a number"));
}

std::string Layer::text(std::string_view attribute, std::optional<std::string> fallback) const {
  return attribute_or<std::string>(*this, attribute, std::move(fallback), "text");
}

std::vector<std::int64_t> Layer::integers(std::string_view attribute, std::optional<Shape> fallback) const {
  return attribute_or<Shape>(*this, attribute, std::move(fallback), "a list of integers");
}

std::vector<float> Layer::reals(std::string_view attribute, std::optional<std::vector<float>> fallback) const {
  return attribute_or<std::vector<float>>(*this, attribute, std::move(fallback), "a list of floats");
}

void graph::rethrow_for(const Layer& layer) {
  try {
    throw;
  } catch (const NodeError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw NodeError(fmt::format("node '{}' ({}): it is too large for this machine's memory", layer.name, layer.type));
  } catch (...) {
    throw NodeError(fmt::format("node '{}' ({}): {}", layer.name, layer.type, describe_current_exception()));
  }
}

std::string graph::attributes_text(const Layer& layer) {
  std::string text;
  for (const auto& [name, value] : layer.attributes)
    text += fmt::format(" {}={}", name, std::visit(AttributeText(), value));
  return text;
}

void graph::check_results(const Layer& layer, const std::vector<Tensor>& results) {
  for (std::size_t index = 0; index < layer.outputs.size(); ++index) {
    const Value& output = layer.outputs[index];
    if (!output || (index < results.size() && results[index].type() == output.type)) continue;
    throw Error(fmt::format("output {} should be {}, and is {}", index, output.type.text(),
                            index < results.size() ? results[index].type().text() : "missing"));
  }
}

}  // namespace kernlap
