// x * cos + concat(-second half of x, first half of x) * sin.
#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

bool is_last_axis(std::int64_t axis, const Value& of) { return axis == -1 || axis + 1 == std::ssize(of.type.shape); }

bool is_half(Match& match, const Value& value, const Value& x, bool is_second) {
  const Op* slice = match.take(value, "Slice");
  if (slice == nullptr || !is_same(slice->inputs[0], x) || 2 * value.type.shape.back() != x.type.shape.back())
    return false;
  const Shape axes = ops::list_from(*slice, "axes", 3).value_or(Shape());
  return axes.size() == 1 && is_last_axis(axes[0], x) &&
         ops::list_from(*slice, "steps", 4).value_or(Shape{1}) == Shape{1} &&
         ops::list_from(*slice, "starts", 1) == Shape{is_second ? value.type.shape.back() : 0};
}

bool is_turned(Match& match, const Value& value, const Value& x) {
  const Op* joined = match.take(value, "Concat");
  if (joined == nullptr || joined->inputs.size() != 2 || !is_last_axis(joined->integer("axis"), x)) return false;
  const Op* negation = match.take(joined->inputs[0], "Neg");
  return negation != nullptr && is_half(match, negation->inputs[0], x, true) &&
         is_half(match, joined->inputs[1], x, false);
}

}  // namespace

bool match_rotary(Match& match) {
  return match.root().type == "Add" &&
         match.either_way(&match.root(), [&](const Value& straight, const Value& crossed) {
           return match.either_way(match.take(straight, "Mul"), [&](const Value& x, const Value& cosine) {
             return x.type == match.result().type &&
                    match.either_way(match.take(crossed, "Mul"), [&](const Value& turned, const Value& sine) {
                      return is_turned(match, turned, x) &&
                             match.finish("kernlap.Rotary", {x, cosine, sine}, {{"pairs", x.type.shape.back() / 2}});
                    });
           });
         });
}

}  // namespace kernlap::passes
