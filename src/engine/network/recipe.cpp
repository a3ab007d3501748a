#include "engine/network/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/graph/layer.hpp"
#include "runtime/cl/kernel.hpp"

namespace kernlap::network {

using Kind = Recipe::Place::Kind;

RecipeWriter::RecipeWriter(Target& target, KernelForm form, const std::vector<Value>& inputs, graph::Memo::Held& held)
    : target_(target), form_(form), held_(held) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    named_[inputs[index].name] = place(Kind::input, index);
    recipe_.input_bytes.push_back(inputs[index].type.bytes());
  }
}

void RecipeWriter::add_view(const Layer& layer) { named_[layer.outputs.front().name] = named_.at(layer.input(0).name); }

const Recipe::Work& RecipeWriter::add_step(const passes::Op& layer, const std::function<void(Step&)>& prepare,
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

Recipe RecipeWriter::finish(const passes::Resolved& stage) && {
  for (const Value& value : stage.outputs) {
    Recipe::Output& output = recipe_.outputs.emplace_back();
    output.memory = value.constant ? upload(value) : named_.at(value.name);
    collect_writers(value.name, stage, output.after);
    const auto [kind, index] = recipe_.places[output.memory.detail];
    if (kind == Kind::tensor) recipe_.flow.tensors[index].is_kept = true;
  }
  return std::move(recipe_);
}

void RecipeWriter::collect_writers(const std::string& name, const passes::Resolved& stage,
                                   std::vector<std::size_t>& steps) const {
  const auto shaped = stage.shaped_by.find(name);
  for (const std::string& source : shaped != stage.shaped_by.end() ? shaped->second : std::vector{name}) {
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
  if (bytes <= target_.limits.tensor && bytes / sizeof(float) <= graph::kMaxElements) return;
  throw Error(fmt::format("it needs a buffer of {}, which is too large for the device",
                          format_bytes(static_cast<double>(bytes))));
}

void RecipeWriter::check_memory(Memory memory) const {
  if (memory.detail >= recipe_.places.size())
    throw Error("its implementation uses a Memory that the step did not give it");
}

Step::Memory RecipeWriter::derived(std::string how, const std::vector<Tensor>& sources,
                                   const std::function<Tensor()>& make) {
  if (only_builds_) return place(Kind::constant, 0);
  const auto [buffer, size] = target_.memo.get("on the device, " + how, sources, held_, [&] {
    const Tensor tensor = make();
    const std::span<const std::byte> bytes = tensor.bytes();
    check_size(bytes.size());
    target_.check_fits(recipe_.constant_bytes + bytes.size());
    return std::pair(bytes.empty() ? device().allocate(sizeof(double)) : device().allocate(bytes.size(), bytes.data()),
                     bytes.size());
  });
  if (const auto known = uploaded_.find(buffer.get()); known != uploaded_.end()) return known->second;
  recipe_.constant_bytes += size;
  recipe_.constants.push_back(buffer);
  return uploaded_[buffer.get()] = place(Kind::constant, recipe_.constants.size() - 1);
}

Step::Memory RecipeWriter::upload(const Value& value) {
  const Tensor flat = value.constant->reshaped({static_cast<std::int64_t>(value.constant->type().count())});
  return derived("as it is", {flat}, [&] { return Tensor(flat); });
}

Shape RecipeWriter::as_first_planned(std::string_view purpose, Shape sizes) {
  if (variation() == ops::Variation::none) return sizes;
  return target_.first_given(fmt::format("{}\n{} {} {}", layer_->name, layer_->type, layer_->part, purpose),
                             std::move(sizes));
}

void RecipeWriter::build_ahead(const std::function<void(Step&)>& prepare) {
  only_builds_ = true;
  prepare(*this);
  only_builds_ = false;
}

ops::MatrixUnits RecipeWriter::matrix_units(ops::UnitWork work) {
  return form_ == KernelForm::gpu ? target_.matrix_units(work) : ops::MatrixUnits::none;
}

Step::Memory RecipeWriter::counters(std::size_t count) {
  if (only_builds_) return place(Kind::constant, 0);
  recipe_.counters.push_back(count);
  return place(Kind::counters, recipe_.counters.size() - 1);
}

std::pair<Step::Memory, Step::Memory> RecipeWriter::fault_record() {
  return {place(Kind::fault_record, 0), place(Kind::run_number, 0)};
}

std::int32_t RecipeWriter::fault_code(const Layer& layer, std::string_view message) {
  if (!only_builds_) recipe_.faults.push_back({layer_->name, fmt::format("node '{}': {}", layer.name, message)});
  return static_cast<std::int32_t>(recipe_.faults.size()) - 1;
}

Step::Memory RecipeWriter::read(const Value& value) {
  if (value.constant) return upload(value);
  const auto found = named_.find(value.name);
  if (found == named_.end()) throw Error(fmt::format("its implementation reads '{}', which is not stored", value.name));
  const auto [kind, index] = recipe_.places[found->second.detail];
  if (kind == Kind::tensor && !only_builds_) recipe_.flow.steps.back().reads.push_back(index);
  return found->second;
}

Step::Memory RecipeWriter::write(const Value& value) {
  if (!value || value.constant || only_builds_) return scratch(value.type.bytes());
  if (!named_.contains(value.name)) named_[value.name] = scratch(value.type.bytes());
  return named_[value.name];
}

Step::Memory RecipeWriter::scratch(std::size_t bytes) {
  if (only_builds_) return place(Kind::constant, 0);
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
  if (only_builds_) return;
  recipe_.steps.back().commands.emplace_back(
      Recipe::Launch{entry->second, std::move(kernel), std::move(range), std::move(arguments), layer_->is_built_in()});
}

void RecipeWriter::choose(const std::vector<Candidate>& candidates) {
  if (candidates.empty()) throw Error("its implementation has no candidates to choose from");
  std::string names;
  for (const Candidate& candidate : candidates) names += candidate.name + '\n';
  candidates[as_first_planned(names, {static_cast<std::int64_t>(chooser_(candidates))}).front()].prepare(*this);
}

void RecipeWriter::execute(std::vector<Memory> memory, Action action) {
  for (const Memory one : memory) check_memory(one);
  recipe_.steps.back().commands.emplace_back(Recipe::Call{std::move(memory), std::move(action)});
}

}  // namespace kernlap::network
