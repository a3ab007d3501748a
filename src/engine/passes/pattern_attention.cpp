// softmax(Q K' * scale + bias) V, with masks, and with PyTorch's guard for rows that are wholly masked.
#include <ranges>

#include "engine/ops/attention.hpp"
#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

using ops::Attention;

/// Passes `Where(IsNaN(p), 0, p)`, if it is there.
const Value& take_guard(Match& match, const Value& weights) {
  const Op* choice = match.take(weights, "Where");
  const Op* test = choice != nullptr ? match.take(choice->inputs[0], "IsNaN") : nullptr;
  const bool is_guard =
      test != nullptr && known_number(choice->inputs[1]) == 0.0 && is_same(test->inputs[0], choice->inputs[2]);
  return is_guard ? choice->inputs[2] : weights;
}

/// An Add or Where between the product and the softmax, and which of its inputs the scores are.
using Masking = std::pair<const Op*, std::size_t>;

/// What they make of scores of zero. The outermost comes first.
Value bias_of(Match& match, const std::vector<Masking>& steps) {
  Value bias;
  for (const auto& [op, scores] : steps | std::views::reverse) {
    std::vector<Value> inputs = op->inputs;
    if (!bias && op->type == "Add") {
      bias = inputs[1 - scores];
      continue;
    }
    inputs[scores] = bias ? bias : ops::scalar_value(0);
    // In float32, which holds any mask.
    for (Value& input : std::span(inputs).last(2)) {
      if (input.type.data != DataType::float32)
        input = match.add("Cast", {input}, {{"to", graph::traits(DataType::float32).onnx}});
    }
    bias = match.add(op->type, inputs);
  }
  return bias;
}

bool match_scores(Match& match, const Value& scores, Attention form, const std::vector<Masking>& steps) {
  constexpr std::size_t kMostSteps = 3;
  const auto match_inside = [&](const Op& op, const Value& inner) {
    std::vector<Masking> more = steps;
    more.emplace_back(&op, &inner - op.inputs.data());
    return inner.type == scores.type && more.size() <= kMostSteps && match_scores(match, inner, form, more);
  };
  if (const Op* sum = match.take(scores, "Add"))
    return match.either_way(sum, [&](const Value& inner, const Value& /*bias*/) { return match_inside(*sum, inner); });
  if (const Op* choice = match.take(scores, "Where")) {
    const auto is_masked = [&](std::size_t input) {
      return known_number(choice->inputs[input]).value_or(0) < Attention::kMasked;
    };
    form.low_bias_replaces = true;
    return (is_masked(1) || is_masked(2)) && match_inside(*choice, choice->inputs[is_masked(2) ? 1 : 2]);
  }
  const Scaled scaled = match.take_scaling(scores);
  const Op* product = match.take(*scaled.value, "MatMul");
  if (product == nullptr) return false;

  const Value& values = match.root().inputs[1];
  std::array shapes{product->shape(0), product->shape(1), values.type.shape};
  const std::size_t rank = shapes[0].size();
  for (Shape& shape : shapes) {
    if (shape.size() != rank || rank < 3 || rank > 4 ||
        !std::equal(shape.begin(), shape.end() - 2, values.type.shape.begin()))
      return false;
    shape.insert(shape.begin(), 4 - rank, 1);
  }
  std::swap(shapes[1][2], shapes[1][3]);
  form.fit(shapes[0], shapes[1], shapes[2]);
  form.scale = scaled.factor;
  if (!form.has_kernel(scores.type.data)) return false;

  const Value bias = bias_of(match, steps);
  const Value keys =
      match.add("Transpose", {product->inputs[1]}, {{"perm", rank == 4 ? Shape{0, 1, 3, 2} : Shape{0, 2, 1}}});
  return match.finish(Attention::kType, {product->inputs[0], keys, values, bias}, form.attributes());
}

}  // namespace

bool match_attention(Match& match) {
  if (match.root().type != "MatMul") return false;
  const Value& given = match.root().inputs[0];
  const Value& weights = take_guard(match, given);
  const Op* softmax = match.take(weights, "Softmax");
  if (softmax == nullptr || weights.type != given.type) return false;
  const std::size_t rank = weights.type.shape.size();
  return ops::axis_in(softmax->integer("axis", softmax->opset < 13 ? 1 : -1), rank) + 1 == rank &&
         match_scores(match, softmax->inputs[0],
                      {.zero_for = &weights != &given ? Attention::Zero::nan : Attention::Zero::nothing}, {});
}

}  // namespace kernlap::passes
