// Attention, and ONNX Runtime's MultiHeadAttention.
#include "engine/ops/attention.hpp"

#include <cmath>

#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

Term by_heads(const Term& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  require(x.rank() == 3 && heads > 0 && x.size(2) % heads == 0, "its input of {} does not have {} heads",
          text_of(x.shape()), heads);
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).move_axis(2, 1);
}

Term heads_together(const Term& x) { return x.move_axis(1, 2).reshape({x.size(0), x.size(2), x.size(1) * x.size(3)}); }

void add_to(Term& sum, const Term& term) { sum = sum ? sum + term : term; }

/// The result and, if `stage` is given, the scores: 0 scaled, 1 capped, 2 with the bias, or 3 after the softmax.
Terms attend(const Call& call, const Terms& operands, Term bias, Attention form, std::optional<std::int64_t> stage) {
  const Term& query = operands[0];
  form.fit(query.shape(), operands[1].shape(), operands[2].shape());
  if (form.scale == 0) form.scale = 1 / std::sqrt(form.size);
  if (!stage && form.has_kernel(query.data()))
    return {query.op(Attention::kType, {operands[1], operands[2], bias}, form.attributes()), {}};

  const auto for_each_head = [&](const Term& x) {
    return x.precise()
        .unsqueeze(2)
        .expand({form.batch, form.key_heads, form.heads / form.key_heads, form.keys, x.size(3)})
        .reshape({form.batch, form.heads, form.keys, x.size(3)});
  };
  const Term keys = for_each_head(operands[1]);
  Terms scores{query.precise().matmul(keys.move_axis(2, 3)) * keys.like(form.scale)};
  scores.push_back(form.cap > 0 ? (scores[0] / keys.like(form.cap)).op("Tanh") * keys.like(form.cap) : scores[0]);
  if (bias) bias = bias.cast(keys.data());
  if (form.is_causal) {
    const Term last_seen = call.counting(form.queries).unsqueeze(1) + query.list({form.past});
    add_to(bias, call.counting(form.keys).op("Greater", {last_seen}).where(keys.like(kMinusInfinity), keys.like(0)));
  }
  scores.push_back(bias ? scores[1] + bias : scores[1]);
  scores.push_back(scores[2].op("Softmax"));
  require(stage.value_or(0) >= 0 && stage.value_or(0) < 4, "its qk_matmul_output_mode is unknown");
  return {scores[3].matmul(for_each_head(operands[2])).cast(query.data()),
          scores[stage.value_or(0)].cast(query.data())};
}

/// Puts the past before the keys and values, and gives its length.
std::int64_t add_past(Terms& operands, const Term& keys, const Term& values) {
  require(bool(keys) == bool(values), "it needs both past keys and past values, or neither");
  if (!keys) return 0;
  operands = {operands[0], concat({keys, operands[1]}, 2), concat({values, operands[2]}, 2)};
  return keys.size(2);
}

Term beyond_lengths(const Call& call, const Term& lengths, std::int64_t keys, const Term& masked) {
  return call.counting(keys).op("Less", {lengths.reshape({-1, 1, 1, 1})}).where(masked.like(0), masked);
}

Terms lower_attention(const Call& call) {
  const std::int64_t key_heads = call.integer("kv_num_heads", 0);
  Terms operands{by_heads(call[0], call.integer("q_num_heads", 0)), by_heads(call[1], key_heads),
                 by_heads(call[2], key_heads)};
  const Attention form{.past = add_past(operands, call.optional(4), call.optional(5)),
                       .scale = call.real("scale", 0),
                       .cap = call.real("softcap", 0),
                       .is_causal = call.flag("is_causal")};
  const std::int64_t keys = operands[1].size(2);
  const Term masked = call[0].like(kMinusInfinity);
  Term bias = call.optional(3);
  if (bias) {
    bias = bias.data() == DataType::boolean ? bias.where(masked.like(0), masked) : bias.cast(masked.data());
    require(bias.size(-1) <= keys, "its mask of {} is longer than its {} keys", text_of(bias.shape()), keys);
    bias = bias.pad(-1, 0, keys - bias.size(-1), kMinusInfinity);
  }
  if (call.optional(6)) add_to(bias, beyond_lengths(call, call[6], keys, masked));
  const Terms results = attend(call, operands, bias, form,
                               call.wants(3) ? std::optional(call.integer("qk_matmul_output_mode", 0)) : std::nullopt);
  return {call[0].rank() == 3 ? heads_together(results[0]) : results[0], operands[1], operands[2], results[1]};
}

Terms multi_head_operands(const Call& call) {
  const auto part = [](const Term& packed, std::int64_t index) {
    return packed.slice(3, index, index + 1).squeeze(3).move_axis(2, 1);
  };
  const std::int64_t heads = call.integer("num_heads");
  Terms operands;
  if (call[0].rank() == 5) {
    operands = {part(call[0], 0), part(call[0], 1), part(call[0], 2)};
  } else if (call[1].rank() == 5) {
    operands = {by_heads(call[0], heads), part(call[1], 0), part(call[1], 1)};
  } else {
    operands = {by_heads(call[0], heads), by_heads(call[1], heads), by_heads(call[2], heads)};
  }
  // Keys and values that come by heads have had their biases.
  const std::size_t biased = !call.optional(3) ? 0 : call.optional(1) && call[1].rank() == 4 ? 1 : 3;
  for (std::int64_t start = 0; Term & operand : std::span(operands).first(biased)) {
    const std::int64_t width = operand.size(1) * operand.size(3);
    operand = operand + call[3].slice(0, start, start + width).reshape({operand.size(1), 1, operand.size(3)});
    start += width;
  }
  return operands;
}

Terms lower_multi_head(const Call& call) {
  Terms operands = multi_head_operands(call);
  const Attention form{.past = add_past(operands, call.optional(6), call.optional(7)),
                       .scale = call.real("scale", 0),
                       .is_causal = call.flag("unidirectional")};
  const std::int64_t keys = operands[1].size(2);
  Term bias = call.optional(5);
  if (const Term mask = call.optional(4)) {
    const Term masked = call[0].like(call.real("mask_filter_value", -10000));
    require(mask.rank() > 1 || mask.count() == call[0].size(0), "its mask of {} is not supported",
            text_of(mask.shape()));
    add_to(bias, mask.rank() == 1 ? beyond_lengths(call, mask, keys, masked)
                                  : mask.reshape({mask.size(0), 1, -1, keys}).where(masked.like(0), masked));
  }
  return {heads_together(attend(call, operands, bias, form, {}).front()), operands[1], operands[2]};
}

}  // namespace

void add_attention(Definitions& all) {
  all.push_back(composed("Attention",
                         "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision",
                         lower_attention));
  const auto unsupported = [](const Layer& layer) {
    return layer.has_input(8) || layer.has_input(9) ? "with a shared cache" : "";
  };
  all.push_back({"com.microsoft.MultiHeadAttention",
                 "mask_filter_value num_heads scale unidirectional",
                 {.unsupported = unsupported},
                 {},
                 lower_multi_head});
}

}  // namespace kernlap::ops
