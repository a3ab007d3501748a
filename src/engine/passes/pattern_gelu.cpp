// 0.5 * x * (1 + erf(x / sqrt(2))), with its factors in any order, and the approximation with tanh.
#include <cmath>
#include <numbers>

#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

/// What `value` is `factor` times.
const Value* take_times(Match& match, const Value& value, double factor) {
  const Scaled scaled = match.take_scaling(value);
  const Value found = ops::constant_value(graph::tensor_from({value.type.data}, std::vector{scaled.factor}));
  return is_number(found, factor) ? scaled.value : nullptr;
}

bool is_tanh_argument(Match& match, const Value& value, const Value& x) {
  const Value* sum = take_times(match, value, std::sqrt(2 / std::numbers::pi));
  return sum != nullptr && match.either_way(match.take(*sum, "Add"), [&](const Value& plain, const Value& term) {
    const Value* cube = is_same(plain, x) ? take_times(match, term, 0.044715) : nullptr;
    const Op* power = cube != nullptr ? match.take(*cube, "Pow") : nullptr;
    return power != nullptr && is_same(power->inputs[0], x) && is_number(power->inputs[1], 3);
  });
}

bool match_factors(Match& match, const Value& x, const Value& half, const Value& gate) {
  if (!is_number(half, 0.5) || x.type != match.result().type) return false;
  return match.either_way(match.take(gate, "Add"), [&](const Value& one, const Value& curve) {
    if (!is_number(one, 1)) return false;
    if (const Op* tanh = match.take(curve, "Tanh"))
      return is_tanh_argument(match, tanh->inputs[0], x) && match.finish("Gelu", {x}, {{"approximate", "tanh"}});
    const Op* erf = match.take(curve, "Erf");
    const Value* argument = erf != nullptr ? take_times(match, erf->inputs[0], std::numbers::sqrt2 / 2) : nullptr;
    return argument != nullptr && is_same(*argument, x) && match.finish("Gelu", {x});
  });
}

}  // namespace

bool match_gelu(Match& match) {
  return match.root().type == "Mul" && match.either_way(&match.root(), [&](const Value& pair, const Value& third) {
    return match.either_way(match.take(pair, "Mul"), [&](const Value& first, const Value& second) {
      if (known_number(third)) return match_factors(match, first, third, second);
      const Op* maker = match.maker(third);
      const bool is_gate = maker != nullptr && maker->type == "Add" &&
                           (is_number(maker->inputs[0], 1) || is_number(maker->inputs[1], 1));
      return is_gate ? match_factors(match, first, second, third) : match_factors(match, third, second, first);
    });
  });
}

}  // namespace kernlap::passes
