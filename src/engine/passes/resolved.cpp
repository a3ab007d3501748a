#include "engine/passes/resolved.hpp"

#include <algorithm>
#include <ranges>

namespace kernlap::passes {

using Status = LayerInfo::Status;

void Rows::note_fused(const std::string& name, const std::string& into) {
  Row& row = (*this)[name];
  if (name == into || row.status == Status::executed) return;
  row.status = Status::fused;
  row.fused_into = into;
}

void Rows::add(const Rows& later) {
  for (const Row& more : later.all_) {
    Row& row = (*this)[more.name];
    if (!more.type.empty()) std::tie(row.type, row.module, row.within) = std::tie(more.type, more.module, more.within);
    if (!more.inputs.empty()) row.inputs = more.inputs;
    if (!more.outputs.empty()) row.outputs = more.outputs;
    if (more.status < row.status) std::tie(row.status, row.fused_into) = std::tie(more.status, more.fused_into);
    if (more.has_commands && (!row.has_commands || more.engine == Engine::host)) row.engine = more.engine;
    row.has_commands |= more.has_commands;
    row.depends_on_data |= more.depends_on_data;
    row.runs += more.runs;
    row.bytes += more.bytes;
    if (more.operations) row.operations = row.operations.value_or(0) + *more.operations;
    for (const std::string& kernel : more.kernels) {
      if (std::ranges::count(row.kernels, kernel) == 0) row.kernels.push_back(kernel);
    }
  }
}

void Rows::follow_fusions() {
  for (Row& row : all_) {
    for (std::size_t hops = 0; row.status == Status::fused && hops < all_.size(); ++hops) {
      const Row& taker = all_[positions_.at(row.fused_into)];
      if (taker.status != Status::fused) break;
      row.fused_into = taker.fused_into;
    }
  }
}

std::vector<const Op*> sources_of(const std::vector<Op>& ops, std::set<std::string>& tensors) {
  std::vector<const Op*> kept;
  for (const Op& op : ops | std::views::reverse) {
    if (std::ranges::none_of(op.outputs, [&](const Value& value) { return tensors.contains(value.name); })) continue;
    for (const Value& input : op.inputs) {
      if (input && !input.constant) tensors.insert(input.name);
    }
    kept.push_back(&op);
  }
  std::ranges::reverse(kept);
  return kept;
}

void Resolved::prune() {
  std::set<std::string> needed;
  for (const Value& output : outputs) {
    if (!output.constant) needed.insert(output.name);
  }
  std::vector<Op> kept;
  for (const Op* op : sources_of(ops, needed)) kept.push_back(std::move(ops[op - ops.data()]));
  ops = std::move(kept);
}

Readers::Readers(const Resolved& stage) {
  for (std::size_t index = 0; index < stage.ops.size(); ++index) {
    for (const Value& input : stage.ops[index].inputs) readers_[input.name].insert(index);
    for (const Layer& follower : stage.ops[index].detail.fused) {
      for (const Value& input : follower.inputs) readers_[input.name].insert(index);
    }
  }
  for (const Value& output : stage.outputs) readers_[output.name].insert(stage.ops.size());
}

}  // namespace kernlap::passes
