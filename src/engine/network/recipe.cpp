#include "engine/network/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/graph/layer.hpp"
#include "runtime/cl/kernel.hpp"

namespace kernlap::network {

using Kind = Recipe::Place::Kind;

void check_fits(std::size_t bytes, graph::MemoryLimits limits) {
  if (bytes <= limits.total) return;
  throw Error(fmt::format("the model is too large for the device: it needs at least {}, and the device has {}",
                          format_bytes(static_cast<double>(bytes)), format_bytes(static_cast<double>(limits.total))));
}

RecipeWriter::RecipeWriter(Device device, KernelForm form, graph::MemoryLimits limits, const std::vector<Value>& inputs)
    : device_(std::move(device)), form_(form), limits_(limits) {
  for (std::size_t index = 0; index < inputs.size(); ++index) named_[inputs[index].name] = place(Kind::input, index);
}

void RecipeWriter::add_view(const Layer& layer) {
  for (const Value& output : std::span(layer.outputs).subspan(1)) {
    if (output && !output.constant) throw Error(fmt::format("it has no further output to give as '{}'", output.name));
  }
  named_[layer.outputs.front().name] = named_.at(layer.input(0).name);
}

const Recipe::Work& RecipeWriter::add_step(const Layer& layer, const std::function<void(Step&)>& prepare,
                                           Chooser chooser) {
  layer_ = &layer;
  chooser_ = std::move(chooser);
  recipe_.steps.push_back({layer.name});
  recipe_.flow.steps.emplace_back();
  prepare(*this);
  for (const Value& output : layer.detail.fused.empty() ? layer.outputs : layer.detail.fused.back().outputs) {
    if (output && !output.constant && !named_.contains(output.name))
      throw Error(fmt::format("its implementation does not write '{}'", output.name));
  }
  if (recipe_.steps.back().commands.empty()) throw Error("its implementation launches and executes nothing");
  return recipe_.steps.back();
}

Recipe RecipeWriter::finish(const graph::Resolved& graph) && {
  for (const Value& value : graph.outputs) {
    Recipe::Output& output = recipe_.outputs.emplace_back();
    output.memory = value.constant ? upload(value) : named_.at(value.name);
    collect_writers(value.name, graph, output.after);
    const auto [kind, index] = recipe_.places[output.memory.detail];
    if (kind == Kind::tensor) recipe_.flow.tensors[index].is_kept = true;
  }
  return std::move(recipe_);
}

void RecipeWriter::collect_writers(const std::string& name, const graph::Resolved& graph,
                                   std::vector<std::size_t>& steps) const {
  const auto shaped = graph.shaped_by.find(name);
  for (const std::string& source : shaped != graph.shaped_by.end() ? shaped->second : std::vector{name}) {
    const auto memory = named_.find(source);
    if (memory == named_.end()) continue;
    const auto [kind, index] = recipe_.places[memory->second.detail];
    if (kind == Kind::tensor) steps.push_back(writer_of_[index]);
  }
}

Step::Memory RecipeWriter::place(Kind kind, std::size_t index) {
  recipe_.places.push_back({kind, index});
  return {recipe_.places.size() - 1};
}

void RecipeWriter::check_size(std::size_t bytes) const {
  if (bytes <= limits_.tensor && bytes / sizeof(float) <= graph::kMaxElements) return;
  throw Error(fmt::format("it needs a buffer of {}, which is too large for the device",
                          format_bytes(static_cast<double>(bytes))));
}

void RecipeWriter::check_memory(Memory memory) const {
  if (memory.detail >= recipe_.places.size())
    throw Error("its implementation uses a Memory that the step did not give it");
}

Step::Memory RecipeWriter::upload(const Value& value) {
  const std::span<const std::byte> bytes = value.constant->bytes();
  // Folding can give one name different contents in different layers.
  const std::pair<std::string, const void*> key(value.name, bytes.data());
  if (const auto known = uploaded_.find(key); known != uploaded_.end()) return known->second;
  check_size(bytes.size());
  check_fits(recipe_.constant_bytes += bytes.size(), limits_);
  recipe_.constants.push_back(bytes.empty() ? device_.allocate(sizeof(float))
                                            : device_.allocate(bytes.size(), bytes.data()));
  const Memory memory = place(Kind::constant, recipe_.constants.size() - 1);
  if (!value.name.empty()) uploaded_[key] = memory;
  return memory;
}

Step::Memory RecipeWriter::read(const Value& value) {
  if (value.constant) return upload(value);
  const auto found = named_.find(value.name);
  if (found == named_.end()) throw Error(fmt::format("its implementation reads '{}', which is not stored", value.name));
  const auto [kind, index] = recipe_.places[found->second.detail];
  if (kind == Kind::tensor) recipe_.flow.steps.back().reads.push_back(index);
  return found->second;
}

Step::Memory RecipeWriter::write(const Value& value) {
  if (!value || value.constant) return scratch(value.type.bytes());
  if (!named_.contains(value.name)) named_[value.name] = scratch(value.type.bytes());
  return named_[value.name];
}

Step::Memory RecipeWriter::scratch(std::size_t bytes) {
  check_size(bytes);
  const std::size_t tensor = recipe_.flow.tensors.size();
  recipe_.flow.tensors.push_back({std::max(bytes, sizeof(float))});
  recipe_.flow.steps.back().writes.push_back(tensor);
  writer_of_.push_back(recipe_.steps.size() - 1);
  return place(Kind::tensor, tensor);
}

void RecipeWriter::launch(std::string source, std::string kernel, Range range, Arguments arguments) {
  check_range(range, kernel);
  for (const auto& argument : arguments) {
    if (const auto* memory = std::get_if<Memory>(&argument)) check_memory(*memory);
  }
  const auto [entry, is_new] = program_of_.emplace(source, recipe_.programs.size());
  if (is_new) recipe_.programs.push_back({std::move(source), layer_->name});
  recipe_.steps.back().commands.emplace_back(
      Recipe::Launch{entry->second, std::move(kernel), std::move(range), std::move(arguments)});
}

void RecipeWriter::choose(const std::vector<Candidate>& candidates) {
  if (candidates.empty()) throw Error("its implementation has no candidates to choose from");
  candidates[chooser_(candidates)].prepare(*this);
}

void RecipeWriter::execute(std::vector<Memory> memory, Action action) {
  for (const Memory one : memory) check_memory(one);
  recipe_.steps.back().commands.emplace_back(Recipe::Call{std::move(memory), std::move(action)});
}

}  // namespace kernlap::network
