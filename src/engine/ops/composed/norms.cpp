// Normalisations and activations that are made of others.
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

Term normalised(const Call& call, const Term& x, std::int64_t axis, bool centres, float epsilon = 1e-5F) {
  return x.op("kernlap.Normalise", {},
              {{"axis", static_cast<std::int64_t>(axis_in(axis, x.rank()))},
               {"centres", centres ? 1 : 0},
               {"epsilon", call.real("epsilon", epsilon)}});
}

/// The result, the mean, and one over the deviation. Those that nothing wants are never run.
Terms layer_norm(const Call& call, const Term& x, const Term& scale, const Term& bias, bool centres,
                 float epsilon = 1e-5F) {
  const std::int64_t axis = call.integer("axis", -1);
  expansion(scale.shape(), x.shape());
  const Term scaled = normalised(call, x, axis, centres, epsilon).cast(scale.data()) * scale;
  const Term result = bias ? scaled + bias : scaled;
  if (!call.wants(1) && !call.wants(2)) return {result, {}, {}};
  Shape axes = first_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + static_cast<std::ptrdiff_t>(axis_in(axis, x.rank())));
  const Term wide = x.precise();
  const Term mean = wide.reduce("ReduceMean", axes);
  const Term deviation = centres ? wide - mean : wide;
  const Term variance = (deviation * deviation).reduce("ReduceMean", axes) + wide.like(call.real("epsilon", epsilon));
  const DataType stash = type_attribute(call, "stash_type", DataType::float32);
  return {result, mean.cast(stash), variance.op("Sqrt").op("Reciprocal").cast(stash)};
}

Terms lower_simplified_norm(const Call& call) {
  Call with_mean = call;
  with_mean.outputs.insert(with_mean.outputs.begin() + 1, Value());
  const Terms results = layer_norm(with_mean, call[0], call[1], {}, false);
  return {results[0], results[2]};
}

Terms skip_norm(const Call& call, const Term& shift, const Term& bias, bool centres) {
  const Term sum = bias ? call[0] + call[1] + bias : call[0] + call[1];
  Terms results = layer_norm(call, sum, call[2], shift, centres, 1e-12F);
  results.push_back(sum);
  return results;
}

Terms lower_group_norm(const Call& call) {
  const Term& x = call[0];
  const std::int64_t groups = call.integer("num_groups");
  require(groups > 0 && x.size(1) % groups == 0, "its {} channels do not make {} groups", x.size(1), groups);
  const Term grouped = x.reshape({x.size(0), groups, x.size(1) / groups, product(x.shape(), 2)});
  // Before opset 21, there is a scale for each group and not for each channel.
  const auto spread = [&](const Term& parameter) { return parameter.reshape({groups, -1, 1}); };
  return {(normalised(call, grouped, 2, true) * spread(call[1]) + spread(call[2])).reshape(x.shape())};
}

Terms lower_lp_norm(const Call& call) {
  const std::int64_t power = call.integer("p", 2);
  require(power == 1 || power == 2, "its p is {}, and must be 1 or 2", power);
  const Term x = call[0].precise();
  const Term norm = x.reduce(power == 1 ? "ReduceL1" : "ReduceL2", {call.integer("axis", -1)});
  return {norm.op("Equal", {x.like(0)}).where(x.like(0), x / norm).cast(call[0].data())};
}

Terms lower_mean_variance_norm(const Call& call) {
  const Shape axes = call.integers("axes", Shape{0, 2, 3});
  const Term x = call[0].precise();
  const Term deviation = x - x.reduce("ReduceMean", axes);
  return {(deviation / ((deviation * deviation).reduce("ReduceMean", axes).op("Sqrt") + x.like(1e-9)))
              .cast(call[0].data())};
}

Terms lower_hardmax(const Call& call) {
  const std::size_t given = axis_in(call.integer("axis", call.opset < 13 ? 1 : -1), call[0].rank());
  const Shape& shape = call[0].shape();
  if (call[0].count() == 0) return {call[0]};
  const std::size_t end = call.opset < 13 ? shape.size() : given + 1;
  const Term x = call[0].reshape({product(shape, 0, given), product(shape, given, end), product(shape, end)});
  return {x.op("ArgMax", {}, {{"axis", 1}})
              .op("Equal", {call.counting(x.size(1)).unsqueeze(1)})
              .cast(x.data())
              .reshape(shape)};
}

Terms lower_mean(const Call& call) {
  const Term sum = call[0].op("Sum", {call.terms.begin() + 1, call.terms.end()});
  return {sum / sum.like(static_cast<double>(call.terms.size()))};
}

Terms biased_gelu(const Call& call, const char* approximation) {
  return {(call.optional(1) ? call[0] + call[1] : call[0]).op("Gelu", {}, {{"approximate", approximation}})};
}

}  // namespace

void add_norms(Definitions& all) {
  const char* common = "axis epsilon stash_type";
  all.push_back(composed("LayerNormalization", common,
                         [](const Call& call) { return layer_norm(call, call[0], call[1], call.optional(2), true); }));
  all.push_back(composed("RMSNormalization", common, lower_simplified_norm));
  all.push_back(composed("SimplifiedLayerNormalization", common, lower_simplified_norm));
  all.push_back(composed("com.microsoft.SkipLayerNormalization", "epsilon",
                         [](const Call& call) { return skip_norm(call, call.optional(3), call.optional(4), true); }));
  all.push_back(composed("com.microsoft.SkipSimplifiedLayerNormalization", "epsilon",
                         [](const Call& call) { return skip_norm(call, {}, call.optional(3), false); }));
  all.push_back(composed("GroupNormalization", "epsilon num_groups stash_type", lower_group_norm));
  all.push_back(composed("LpNormalization", "axis p", lower_lp_norm));
  all.push_back(composed("MeanVarianceNormalization", "axes", lower_mean_variance_norm));
  all.push_back(composed("Hardmax", "axis", lower_hardmax));
  all.push_back(composed("Mean", "", lower_mean));
  for (const char* type : {"com.microsoft.BiasGelu", "com.microsoft.Gelu"})
    all.push_back(composed(type, "", [](const Call& call) { return biased_gelu(call, "none"); }));
  all.push_back(composed("com.microsoft.FastGelu", "", [](const Call& call) { return biased_gelu(call, "tanh"); }));
  all.push_back(composed("com.microsoft.QuickGelu", "alpha", [](const Call& call) {
    return Terms{call[0].op("Swish", {}, {{"alpha", call.real("alpha", 1.702F)}})};
  }));
}

}  // namespace kernlap::ops
