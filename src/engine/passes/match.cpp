#include "engine/passes/match.hpp"

#include <cmath>

#include "engine/ops/built_in.hpp"

namespace kernlap::passes {

std::optional<double> known_number(const Value& value) {
  if (!value.constant || value.type.count() != 1) return {};
  return graph::elements<double>(*value.constant).front();
}

bool is_number(const Value& value, double number) {
  const double tolerance = graph::traits(value.type.data).bits == 16 ? 1e-3 : 2e-7;
  return std::fabs(known_number(value).value_or(NAN) - number) <= tolerance * std::fabs(number);
}

std::unordered_map<std::string, const Op*> makers_in(const Resolved& stage) {
  std::unordered_map<std::string, const Op*> makers;
  for (const Op& op : stage.ops) {
    if (op.is_plain && op.outputs.size() == 1) makers[op.outputs.front().name] = &op;
  }
  return makers;
}

const Op* Match::maker(const Value& value) const {
  const auto found = makers_.find(value.name);
  return !value.constant && found != makers_.end() && found->second->outputs.front().type == value.type ? found->second
                                                                                                        : nullptr;
}

const Op* Match::take(const Value& value, std::string_view type) {
  const Op* op = maker(value);
  return op != nullptr && op->type == type ? members_.emplace_back(op) : nullptr;
}

Scaled Match::take_scaling(const Value& value) {
  const Op* op = maker(value);
  if (op == nullptr || (op->type != "Mul" && op->type != "Div")) return {&value};
  const std::size_t side = op->type == "Mul" && known_number(op->inputs[0]) ? 0 : 1;
  const std::optional<double> number = known_number(op->inputs[side]);
  const Value& other = op->inputs[1 - side];
  if (!number || !std::isnormal(*number) || other.type != value.type) return {&value};
  members_.push_back(op);
  return {&other, op->type == "Mul" ? *number : 1 / *number};
}

bool Match::either_way(const Op* op, const std::function<bool(const Value&, const Value&)>& attempt) {
  const std::size_t taken = members_.size();
  for (std::size_t side = 0; op != nullptr && side < 2; ++side) {
    if (attempt(op->inputs[side], op->inputs[1 - side])) return true;
    members_.resize(taken);
    replacement.clear();
  }
  return false;
}

Value Match::add(const std::string& type, std::vector<Value> inputs, Attributes attributes) {
  const ops::Definition& definition = ops::definition_of(ops::definitions(), type);
  const Value output{fmt::format("{} ({}, part {})", result().name, pass_, replacement.size())};
  Op& op = replacement.emplace_back(
      Op{{root().name, type, Graph().opset, std::move(attributes), std::move(inputs), {output}},
         &definition.meaning,
         &definition,
         SIZE_MAX - replacement.size(),
         root().variation});
  definition.meaning.infer(op);
  if (!definition.meaning.fold ||
      !std::ranges::all_of(op.inputs, [](const Value& input) { return input.constant.has_value(); }))
    return op.outputs.front();
  const Tensor folded = definition.meaning.fold(op).front();
  replacement.pop_back();
  return ops::constant_value(folded);
}

bool Match::finish(const std::string& type, std::vector<Value> inputs, Attributes attributes) {
  const TensorType made = add(type, std::move(inputs), std::move(attributes)).type;
  replacement.back().outputs = {result()};
  return made.data == result().type.data && made.count() == result().type.count();
}

}  // namespace kernlap::passes
