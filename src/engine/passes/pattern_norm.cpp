// x / sqrt(mean(x * x) + epsilon) over the last axes, where x may first have had its mean taken away.
#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

/// The first of the last axes that `value` is the mean over, and what it is the mean of.
std::optional<std::pair<std::int64_t, const Value*>> take_mean(Match& match, const Value& value) {
  const Op* mean = match.take(value, "ReduceMean");
  if (mean == nullptr || mean->shape(0).size() != value.type.shape.size()) return {};
  const std::int64_t rank = std::ssize(mean->shape(0));
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : ops::list_from(*mean, "axes", 1).value_or(Shape()))
    axes.insert(axis < 0 ? axis + rank : axis);
  if (axes.empty() || *axes.begin() + std::ssize(axes) != rank) return {};
  return std::pair(*axes.begin(), mean->inputs.data());
}

/// What `value` is, before its mean was taken away.
const Value* take_centring(Match& match, const Value& value, std::int64_t axis) {
  const Op* difference = match.take(value, "Sub");
  const auto mean = difference != nullptr ? take_mean(match, difference->inputs[1]) : std::nullopt;
  return mean && mean->first == axis && is_same(*mean->second, difference->inputs[0]) ? mean->second : nullptr;
}

const Value* take_square(Match& match, const Value& value) {
  if (const Op* power = match.take(value, "Pow"))
    return is_number(power->inputs[1], 2) ? power->inputs.data() : nullptr;
  const Op* product = match.take(value, "Mul");
  return product != nullptr && is_same(product->inputs[0], product->inputs[1]) ? product->inputs.data() : nullptr;
}

bool match_quotient(Match& match, const Value& top, const Value& bottom, bool centres) {
  const Op* root = match.take(bottom, "Sqrt");
  return root != nullptr &&
         match.either_way(match.take(root->inputs[0], "Add"), [&](const Value& variance, const Value& epsilon) {
           const auto mean = take_mean(match, variance);
           const Value* squared = mean ? take_square(match, *mean->second) : nullptr;
           const std::optional<double> small = known_number(epsilon);
           if (squared == nullptr || !small) return false;
           const Value* x = centres ? take_centring(match, top, mean->first) : &top;
           const Value* again = centres ? take_centring(match, *squared, mean->first) : squared;
           return x != nullptr && again != nullptr && is_same(*x, *again) && x->type == match.result().type &&
                  match.finish("kernlap.Normalise", {*x},
                               {{"axis", mean->first}, {"centres", centres ? 1 : 0}, {"epsilon", *small}});
         });
}

bool match_norm(Match& match, bool centres) {
  const Op& root = match.root();
  if (root.type == "Div") return match_quotient(match, root.inputs[0], root.inputs[1], centres);
  return root.type == "Mul" && match.either_way(&root, [&](const Value& top, const Value& inverse) {
    if (const Op* reciprocal = match.take(inverse, "Reciprocal"))
      return match_quotient(match, top, reciprocal->inputs[0], centres);
    const Op* quotient = match.take(inverse, "Div");
    return quotient != nullptr && is_number(quotient->inputs[0], 1) &&
           match_quotient(match, top, quotient->inputs[1], centres);
  });
}

}  // namespace

bool match_layer_norm(Match& match) { return match_norm(match, true); }

bool match_rms_norm(Match& match) { return match_norm(match, false); }

}  // namespace kernlap::passes
