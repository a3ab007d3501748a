// Layers that take a state and give the next one.
#include <cmath>

#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

Terms lower_linear_attention(const Call& call) {
  const std::string rule = choice_of(call, "update_rule", {"gated_delta", "linear", "gated", "delta"});
  const std::int64_t heads = call.integer("kv_num_heads");
  const std::int64_t query_heads = call.integer("q_num_heads");
  require(call[0].rank() == 3 && heads > 0 && query_heads > 0 && query_heads % heads == 0,
          "its queries of {} do not have {} heads, with {} for keys", text_of(call[0].shape()), query_heads, heads);
  const std::int64_t batch = call[0].size(0);
  const std::int64_t steps = call[0].size(1);
  const std::int64_t size = call[0].size(2) / query_heads;
  const std::int64_t value_size = call[2].size(2) / heads;
  const Term queries = call[0].precise();
  const float scale = call.real("scale", 0);
  Term state = call.optional(3) ? call[3].cast(queries.data())
                                : call.filled({queries.data(), {batch, heads, size, value_size}}, 0);
  Terms outputs{call.filled({queries.data(), {batch, 0, query_heads * value_size}}, 0)};
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto now = [&](std::size_t input, const Shape& shape) {
      return call[input].slice(1, step, step + 1).cast(queries.data()).reshape(shape);
    };
    const Term key = now(1, {batch, heads, 1, size});
    Term value = now(2, {batch, heads, 1, value_size});
    if (rule.starts_with("gated")) state = state * now(4, {batch, heads, -1, 1}).op("Exp");
    if (rule.ends_with("delta")) value = (value - key.matmul(state)) * now(5, {batch, -1, 1, 1});
    state = state + key.reshape({batch, heads, size, 1}) * value;
    const Term output = now(0, {batch, heads, query_heads / heads, size}).matmul(state) *
                        state.like(scale != 0 ? scale : 1 / std::sqrt(size));
    outputs.push_back(output.reshape({batch, 1, query_heads * value_size}));
  }
  return {concat(outputs, 1).cast(call[0].data()), state.cast((call.optional(3) ? call[3] : call[0]).data())};
}

Terms lower_causal_convolution(const Call& call) {
  const std::int64_t kept = call[1].size(2) - 1;
  const Term all = call.optional(3) ? concat({call[3], call[0]}, 2) : call[0].pad(2, kept, 0);
  const Term result = all.op("Conv", {call[1], call.optional(2)}, {{"group", call[0].size(1)}});
  const bool is_plain = choice_of(call, "activation", {"none", "silu", "swish"}) == "none";
  return {is_plain ? result : result.op("Swish"), all.slice(2, all.size(2) - kept, all.size(2))};
}

Terms lower_tensor_scatter(const Call& call) {
  const Term& cache = call[0];
  const auto axis = static_cast<std::int64_t>(axis_in(call.integer("axis", -2), cache.rank()));
  require(axis > 0, "its axis is that of the batch");
  Term positions = call.counting(call[1].size(axis)).along(axis, cache.rank());
  if (call.optional(2)) positions = positions + call[2].along(0, cache.rank());
  if (choice_of(call, "mode", {"linear", "circular"}) == "circular")
    positions = positions.op("Mod", {cache.list({cache.size(axis)})});
  return {cache.op("ScatterElements", {positions.expand(call[1].shape()), call[1]}, {{"axis", axis}})};
}

}  // namespace

void add_stateful_layers(Definitions& all) {
  all.push_back(composed("CausalConvWithState", "activation", lower_causal_convolution));
  all.push_back(
      composed("LinearAttention", "chunk_size kv_num_heads q_num_heads scale update_rule", lower_linear_attention));
  all.push_back(composed("TensorScatter", "axis mode", lower_tensor_scatter));
}

}  // namespace kernlap::ops
