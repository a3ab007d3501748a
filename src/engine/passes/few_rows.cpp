#include "engine/passes/few_rows.hpp"

#include "engine/kernels/matrices.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/few_rows.hpp"

namespace kernlap::passes {
namespace {

namespace few = ops::few_rows;

/// What a normalisation by the mean square of the last axis is multiplied by, if nothing else follows but casts.
std::optional<Value> gain_of(const Op& op) {
  if (op.type != "kernlap.Normalise" || !op.is_built_in() || op.integer("centres") != 0 ||
      op.integer("axis") + 1 != std::ssize(op.shape(0)) || op.input(0).type.data == DataType::float64) {
    return {};
  }
  std::vector<Value> gains;
  for (const Layer& follower : op.detail.fused) {
    if (follower.type == "Cast" && graph::is_real(follower.outputs.front().type.data)) continue;
    const auto gain =
        std::ranges::find_if(follower.inputs, [](const Value& input) { return input.constant.has_value(); });
    if (follower.type != "Mul" || gain == follower.inputs.end() || gain->type.shape != Shape{op.shape(0).back()} ||
        gain->type.data == DataType::float64) {
      return {};
    }
    gains.push_back(*gain);
  }
  return gains.size() == 1 ? std::optional(gains.front()) : std::nullopt;
}

void take_in_norm(Resolved& stage, Op& norm, Readers& readers) {
  const std::optional<Value> gain = gain_of(norm);
  const Value normal = norm.result();
  const auto only_multiplies = [&](std::size_t reader) {
    if (reader == stage.ops.size() || stage.ops[reader].type != few::kType) return false;
    const auto reads = [&](const Layer& layer) {
      return std::ranges::count(layer.inputs, normal.name, &Value::name) > 0;
    };
    return std::ranges::none_of(stage.ops[reader].detail.fused, reads) &&
           stage.ops[reader].shape(few::kRows).back() == normal.type.shape.back();
  };
  if (!gain || readers.of(normal).empty() || !std::ranges::all_of(readers.of(normal), only_multiplies)) return;
  for (const std::size_t reader : readers.of(normal)) {
    Op& product = stage.ops[reader];
    product.inputs[few::kRows] = norm.inputs.front();
    product.inputs[few::kGain] = *gain;
    product.attributes["epsilon"] = norm.real("epsilon");
  }
  stage.rows.note_fused(norm.name, stage.ops[*readers.of(normal).begin()].name);
  norm.outputs.clear();
}

void take_in_gate(Resolved& stage, Op& gate, Readers& readers) {
  constexpr std::size_t kMostFollowers = 8;  // Their operands must fit a kernel's arguments.
  const std::set<std::size_t>& users = readers.of(gate.result());
  if (gate.type != few::kType || gate.has_input(few::kGate) || users.size() != 1 || *users.begin() == stage.ops.size())
    return;
  Op& user = stage.ops[*users.begin()];
  const auto is_reshaped = [&](const Layer& layer) {
    return std::ranges::any_of(layer.inputs, [&](const Value& input) {
      return input.name == gate.result().name && input.type != gate.result().type;
    });
  };
  if (user.type != few::kType || user.has_input(few::kGate) ||
      user.input(few::kRows).name != gate.input(few::kRows).name ||
      user.result().type.shape != gate.result().type.shape || std::ranges::any_of(user.detail.fused, is_reshaped) ||
      graph::attributes_text(user) != graph::attributes_text(gate) ||
      user.has_input(few::kWeights + 2) != gate.has_input(few::kWeights + 2) ||
      user.detail.fused.size() + gate.detail.fused.size() > kMostFollowers) {
    return;
  }
  std::copy_n(gate.inputs.begin() + few::kWeights, 3, user.inputs.begin() + few::kGate);
  user.attributes["gate"] = gate.outputs.front().name;
  user.detail.fused.insert(user.detail.fused.begin(), gate.detail.fused.begin(), gate.detail.fused.end());
  stage.rows.note_fused(gate.name, user.name);
  gate.outputs.clear();
}

}  // namespace

bool use_few_rows(Resolved& stage, bool fuses, bool is_reversed, const std::function<bool()>& has_units) {
  bool varies = false;
  bool has_some = false;
  for (Op& op : stage.ops) {
    std::optional<Layer> layer = op.is_built_in() ? few::from(op) : std::nullopt;
    if (!layer || !has_units()) continue;
    const bool may_change = op.variation != ops::Variation::none;
    varies |= may_change;
    if ((ops::product(op.shape(0)) / op.shape(0).back() <= ops::kThinRows) == (is_reversed && may_change)) continue;
    static_cast<Layer&>(op) = std::move(*layer);
    op.definition = &ops::definition_of(ops::definitions(), few::kType);
    op.meaning = &op.definition->meaning;
    op.implementation = &op.definition->kernels;
    has_some = true;
  }
  if (!fuses || !has_some) return varies;
  for (const auto take_in : {take_in_gate, take_in_norm}) {
    Readers readers(stage);
    for (Op& op : stage.ops) take_in(stage, op, readers);
    stage.erase_merged();
  }
  return varies;
}

}  // namespace kernlap::passes
