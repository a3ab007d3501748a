// GroupQueryAttention: one launch turns the queries and keys and extends the caches, and another attends.
#include <cmath>

#include "engine/graph/layer.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/attention.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kCacheSource =
#include "cache.cl.inc"
    ;

/// As ONNX Runtime numbers the inputs. "kernlap.ExtendCache" has the same.
enum CacheInput : std::uint8_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastKeys,
  kTotal,
  kCosines,
  kSines,
  kPositions,
  kBias,
  kBeyond
};

std::int64_t head_size(const Layer& layer) {
  const std::int64_t heads = layer.integer("num_heads");
  const std::int64_t key_heads = layer.integer("kv_num_heads");
  require_modest(std::array{heads, key_heads}, "num_heads");
  const Shape& query = layer.shape(kQuery);
  const std::int64_t all = layer.has_input(kKey) ? heads : heads + 2 * key_heads;
  require(heads > 0 && key_heads > 0 && query.size() == 3 && query[2] % all == 0,
          "its queries of {} do not have {} heads, with {} for keys", text_of(query), heads, key_heads);
  return query[2] / all;
}

/// Its outputs are the queries, by head, and the caches, unless it extends its own inputs in place.
void infer_extension(Layer& layer) {
  const std::int64_t size = head_size(layer);
  const auto& [data, query] = layer.input(kQuery).type;
  const TensorType cache{data, {query[0], layer.integer("kv_num_heads"), layer.integer("capacity"), size}};
  const auto demand = [&](CacheInput input, const TensorType& type) {
    require(layer.input(input).type == type, "its input '{}' is {}, and should be {}", layer.input(input).name,
            layer.input(input).type.text(), type.text());
  };
  if (layer.has_input(kKey)) {
    for (const CacheInput input : {kKey, kValue}) demand(input, {data, {query[0], query[1], cache.shape[1] * size}});
  }
  if (layer.has_input(kPastKey) || layer.has_input(kPastValue)) {
    const Shape& past = layer.shape(kPastKey);
    for (const CacheInput input : {kPastKey, kPastValue})
      demand(input, {data, {query[0], cache.shape[1], past.size() > 2 ? past[2] : 0, size}});
  }
  if (layer.has_input(kCosines)) {
    const Shape& angles = layer.shape(kCosines);
    require(angles.size() == 2 && 2 * angles[1] <= size, "its cosines of {} do not suit heads of {}", text_of(angles),
            size);
    demand(kSines, layer.input(kCosines).type);
  }
  layer.outputs[0].type = {data, {query[0], layer.integer("num_heads"), query[1], size}};
  for (Value& output : std::span(layer.outputs).subspan(1)) output.type = cache;
}

Array cache_to_extend(Step& step, CacheInput past) {
  const Layer& layer = step.layer();
  if (layer.outputs.size() == 1) return input_array(step, past);
  const Value& present = layer.outputs[1 + past - kPastKey];
  const Value zero = constant_value(Tensor::of_floats({}, {0}).converted(present.type.data));
  const Value& source = layer.has_input(past) ? layer.input(past) : zero;
  Shape old = present.type.shape;
  old[2] = layer.has_input(past) ? source.type.shape[2] : 0;
  Remap remap = whole(old);
  remap.axes[2].size = present.type.shape[2];
  for (std::int32_t at = 0; at < remap.axes[2].size; ++at)
    remap.axes[2].picks.push_back(at < old[2] ? at : Remap::kFill);
  const Array target = output_array(step, present);
  launch_remap(step, remap, array_of(step, source), target, array_of(step, zero));
  return target;
}

void prepare_extension(Step& step) {
  const Layer& layer = step.layer();
  const std::int64_t size = head_size(layer);
  const std::int64_t heads = layer.integer("num_heads");
  const std::int64_t key_heads = layer.integer("kv_num_heads");
  const std::int64_t capacity = layer.integer("capacity");
  const Shape& query = layer.shape(kQuery);
  const bool is_packed = !layer.has_input(kKey);
  KernelCall call(step, "extend_cache");
  call.output("keys", cache_to_extend(step, kPastKey)).output("values", cache_to_extend(step, kPastValue));
  call.output("queries", result_array(step)).input("q", input_array(step, kQuery));
  call.input("k", input_array(step, is_packed ? kQuery : kKey))
      .input("v", input_array(step, is_packed ? kQuery : kValue));
  call.input("last_keys", input_array(step, kLastKeys)).define("HAS_POSITIONS", layer.has_input(kPositions));
  if (layer.has_input(kPositions)) call.input("positions", input_array(step, kPositions));
  call.define("TOO_LONG", call.fault(layer, fmt::format("a sequence of {{}} does not fit its cache of {}", capacity)));
  call.define("PAIRS", layer.has_input(kCosines) ? layer.shape(kCosines)[1] : 0);
  if (layer.has_input(kCosines)) {
    call.input("cosines", input_array(step, kCosines)).input("sines", input_array(step, kSines));
    call.define("INTERLEAVED", layer.integer("interleaved") != 0).size("ANGLES", layer.shape(kCosines)[0]);
    call.define("NO_ANGLE",
                call.fault(layer, fmt::format("the position {{}} is outside its {} angles", layer.shape(kCosines)[0])));
  }
  call.define("HEADS", heads).define("KEY_HEADS", key_heads).define("Q_STRIDE", query[2]);
  call.define("KV_STRIDE", is_packed ? query[2] : key_heads * size).define("K_START", is_packed ? heads * size : 0);
  call.define("V_START", is_packed ? (heads + key_heads) * size : 0).size("TOKENS", query[1]);
  call.size("CAPACITY", capacity);
  call.launch_for_each(kCacheSource, query[0] * query[1] * (heads + 2 * key_heads), size);
}

std::string unsupported_group_attention(const Layer& layer) {
  for (const char* attribute : {"smooth_softmax", "qk_output", "kv_cache_bit_width", "sliding_window_cache"}) {
    if (layer.integer(attribute, 0) > 0) return fmt::format("with {}", attribute);
  }
  for (std::size_t input = kBeyond; input < layer.inputs.size(); ++input) {
    if (layer.has_input(input)) return "with sinks, scales or normalisations among its inputs";
  }
  return {};
}

Terms lower_group_attention(const Call& call) {
  const Term& query = call[kQuery];
  const std::int64_t size = head_size(call);
  const bool is_in_place = call.has(graph::kCapacityAttribute);
  Terms inputs = call.terms;
  inputs.resize(kBias);
  const std::int64_t capacity = is_in_place
                                    ? call.integer(graph::kCapacityAttribute)
                                    : std::max(call[kTotal].integer(), inputs[kPastKey] ? inputs[kPastKey].size(2) : 0);
  const TensorType cache{query.data(), {query.size(0), call.integer("kv_num_heads"), capacity, size}};
  if (is_in_place) {
    inputs[kPastKey] = call.builder->state(call.name + " (keys)", cache);
    inputs[kPastValue] = call.builder->state(call.name + " (values)", cache);
  }
  inputs[kLastKeys] = call[kLastKeys].cast(DataType::int32).reshape({query.size(0)});
  inputs[kTotal] = {};
  require(!call.flag("do_rotary") || call.has_input(kCosines), "its cosines are missing");
  if (!call.flag("do_rotary")) inputs[kCosines] = inputs[kSines] = inputs[kPositions] = {};
  if (inputs[kPositions])
    inputs[kPositions] =
        inputs[kPositions].expand({query.size(0), query.size(1)}).reshape({query.size(0), query.size(1)});
  Terms results = call.builder->add("kernlap.ExtendCache", inputs,
                                    {{"num_heads", call.integer("num_heads")},
                                     {"kv_num_heads", cache.shape[1]},
                                     {"capacity", capacity},
                                     {"interleaved", call.integer("rotary_interleaved", 0)}},
                                    is_in_place ? 1 : 3);
  if (is_in_place) results.insert(results.end(), {inputs[kPastKey], inputs[kPastValue]});

  const float scale = call.real("scale", 0);
  Attention form{.window = call.integer("local_window_size", -1),
                 .scale = scale != 0 ? scale : 1 / std::sqrt(size),
                 .cap = call.real("softcap", 0),
                 .is_causal = call.flag("causal", true),
                 .zero_for = Attention::Zero::no_key};
  form.fit(results[0].shape(), cache.shape, cache.shape);
  require(form.has_kernel(query.data()), "it takes heads of up to {} floats of 16 or 32 bits", Attention::kLargestHead);
  Term bias = call.optional(kBias);
  if (bias) bias = bias.pad(-1, 0, capacity - bias.size(-1));
  const Term attended =
      results[0].op(Attention::kType, {results[1], results[2], bias, inputs[kLastKeys]}, form.attributes());
  results[0] = attended.move_axis(1, 2).reshape({query.size(0), query.size(1), form.heads * size});
  return results;
}

/// Of the new tokens alone: the rest of a cache is not touched.
std::size_t extension_bytes(const Layer& layer) {
  std::size_t bytes = 0;
  for (const CacheInput input : {kQuery, kKey, kValue})
    bytes += layer.has_input(input) ? 2 * layer.input(input).type.bytes() : 0;
  return bytes + (layer.outputs.size() > 1 ? 4 * layer.outputs[1].type.bytes() : 0);
}

}  // namespace

void add_key_value_cache(Definitions& all) {
  all.push_back({"kernlap.ExtendCache",
                 "",
                 {.infer = infer_extension, .bytes = extension_bytes},
                 {.prepare = prepare_extension}});
  all.push_back(
      {"com.microsoft.GroupQueryAttention",
       "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
       "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
       "v_quant_type",
       {.unsupported = unsupported_group_attention},
       {},
       lower_group_attention});
}

}  // namespace kernlap::ops
