#include "engine/passes/fuse.hpp"

#include <cmath>

#include "engine/kernels/shapes.hpp"

namespace kernlap::passes {
namespace {

using graph::elements;

bool has_known_parameters(const Layer& layer) {
  return !layer.inputs.empty() && std::all_of(layer.inputs.begin() + 1, layer.inputs.end(),
                                              [](const Value& input) { return !input || input.constant; });
}

/// Of weights, a bias or nothing, a scale, a shift, a mean and a variance: new weights, and a new bias.
std::vector<Tensor> normalised_weights(const std::vector<Tensor>& given, double epsilon) {
  std::vector<float> weights = elements<float>(given[0]);
  std::vector<double> bias = elements<double>(given[1]);
  const std::array norm{elements<double>(given[2]), elements<double>(given[3]), elements<double>(given[4]),
                        elements<double>(given[5])};
  const auto& [scale, shift, mean, variance] = norm;
  bias.resize(scale.size());
  const std::size_t per_filter = weights.size() / bias.size();
  for (std::size_t filter = 0; filter < bias.size(); ++filter) {
    const double factor = scale[filter] / std::sqrt(variance[filter] + epsilon);
    for (float& weight : std::span(weights).subspan(filter * per_filter, per_filter))
      weight = static_cast<float>(weight * factor);
    bias[filter] = (bias[filter] - mean[filter]) * factor + shift[filter];
  }
  return {graph::tensor_from(given[0].type(), weights),
          graph::tensor_from({given[0].type().data, {std::ssize(bias)}}, bias)};
}

void fold_into(Layer& convolution, const Layer& norm, graph::Memo& memo, graph::Memo::Held& held) {
  const std::vector given{convolution.known(1), convolution.has_input(2) ? convolution.known(2) : Tensor(),
                          norm.known(1),        norm.known(2),
                          norm.known(3),        norm.known(4)};
  const float epsilon = norm.real("epsilon", 1e-5F);
  const std::vector<Tensor> folded =
      memo.get(fmt::format("normalised {}", epsilon), given, held, [&] { return normalised_weights(given, epsilon); });
  convolution.inputs.resize(3);
  convolution.inputs[1].constant = folded[0];
  convolution.inputs[2] = ops::constant_value(folded[1]);
  convolution.outputs = {norm.outputs.front()};
}

/// In about four arguments each. Where sizes vary, each axis of an operand takes three.
std::size_t operand_cost(const Op& op, const std::map<std::string, TensorType>& inside) {
  std::size_t cost = 0;
  for (const Value& input : op.inputs)
    cost += op.variation == ops::Variation::none ? 1
            : inside.contains(input.name)        ? 0
                                                 : (5 + 3 * input.type.shape.size()) / 4;
  return cost;
}

/// The positions of the most followers of `head` that leave only the last one's output to be stored.
std::vector<std::size_t> longest_chain(const std::vector<Op>& all, std::size_t head, Readers& readers,
                                       const std::vector<bool>& claimed, bool across_nodes) {
  constexpr std::size_t kMostOperands = 48;  // A kernel may have as few as 128 arguments.
  const Op& first = all[head];
  // Whether a follower broadcasts may differ from plan to plan, and the kernels must not.
  const bool may_grow = first.variation != ops::Variation::none && !first.detail.formula.empty();
  const bool stores_only_floats = first.definition == nullptr || first.definition->stores_only_floats;
  const Shape& shape = first.outputs.front().type.shape;
  std::map<std::string, TensorType> inside{{first.outputs.front().name, first.outputs.front().type}};
  std::set<std::size_t> waiting = readers.of(first.outputs.front());
  std::size_t operands = operand_cost(first, inside);
  std::vector<std::size_t> chain;
  std::size_t closed = 0;
  while (!waiting.empty()) {
    const std::size_t next = waiting.extract(waiting.begin()).value();
    if (next == all.size() || claimed[next]) break;
    const Op& op = all[next];
    const Value& result = op.outputs.front();
    const auto is_reshaped = [&](const Value& input) {
      return inside.contains(input.name) && input.type != inside[input.name];
    };
    operands += operand_cost(op, inside);
    if (op.detail.formula.empty() || (result.type.shape != shape && !may_grow) || operands > kMostOperands ||
        op.variation != first.variation || (!across_nodes && op.name != first.name) ||
        std::ranges::any_of(op.inputs, is_reshaped)) {
      break;
    }
    chain.push_back(next);
    const bool is_float = graph::is_real(result.type.data) && result.type.data != DataType::float64;
    if (waiting.empty() && (is_float || !stores_only_floats)) closed = chain.size();
    inside[result.name] = result.type;
    waiting.merge(std::set(readers.of(result)));
  }
  chain.resize(closed);
  return chain;
}

/// Optimisers put a product with a bias between two Reshapes, as a Gemm. Its kernels do not care how the rows are
/// numbered, so it gives the second Reshape's result itself, and what reads that can follow it.
void take_in_reshapes(Resolved& stage) {
  Readers readers(stage);
  for (Op& op : stage.ops) {
    if (op.type != "Gemm" || !op.is_built_in()) continue;
    const TensorType& type = op.outputs.front().type;
    const std::set<std::size_t>& next = readers.of(op.outputs.front());
    const bool has_bias_by_row = op.has_input(2) && op.shape(2).size() == 2 && op.shape(2).front() != 1;
    if (has_bias_by_row || next.size() != 1 || *next.begin() == stage.ops.size()) continue;
    Op& view = stage.ops[*next.begin()];
    if (view.type != "Reshape" || !view.is_plain) continue;
    const Shape& shape = view.outputs.front().type.shape;
    if (shape.size() > 2 && shape.back() == type.shape.back()) op.outputs = std::exchange(view.outputs, {});
  }
  stage.erase_merged();
}

}  // namespace

void fold_batch_norms(Resolved& stage, graph::Memo& memo) {
  Readers readers(stage);
  for (Op& op : stage.ops) {
    if (op.type != "Conv" || !has_known_parameters(op) || op.outputs.front().type.data == DataType::float64) continue;
    const std::set<std::size_t>& next = readers.of(op.outputs.front());
    if (next.size() != 1 || *next.begin() == stage.ops.size()) continue;
    Op& norm = stage.ops[*next.begin()];
    if (norm.type != "BatchNormalization" || norm.is_on_host || !has_known_parameters(norm) ||
        norm.integer("training_mode", 0) != 0 || norm.integer("spatial", 1) == 0) {
      continue;
    }
    fold_into(op, norm, memo, stage.held);
    stage.rows.note_fused(norm.name, op.name);
    norm.outputs.clear();
  }
  stage.erase_merged();
}

void fuse_elementwise(Resolved& stage, bool across_nodes) {
  if (across_nodes) take_in_reshapes(stage);
  std::vector<Op>& all = stage.ops;
  Readers readers(stage);
  std::vector<bool> claimed(all.size());
  // Convolutions choose first, so that a residual sum goes to one rather than to an activation on the other branch.
  for (const bool elementwise_heads : {false, true}) {
    for (std::size_t head = 0; head < all.size(); ++head) {
      if (claimed[head] || !all[head].takes_fused || all[head].detail.formula.empty() == elementwise_heads) continue;
      const std::vector<std::size_t> chain = longest_chain(all, head, readers, claimed, across_nodes);
      if (chain.empty()) continue;
      Op group = std::exchange(all[head], {});
      claimed[head] = true;
      for (const std::size_t follower : chain) {
        claimed[follower] = true;
        stage.rows.note_fused(all[follower].name, group.name);
        group.detail.fused.push_back(std::exchange(static_cast<Layer&>(all[follower]), {}));
      }
      all[chain.back()] = std::move(group);  // Where all its operands exist.
    }
  }
  stage.erase_merged();
}

}  // namespace kernlap::passes
