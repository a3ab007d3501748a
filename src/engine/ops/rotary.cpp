// Rotary position embeddings.
#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kRotarySource =
#include "rotary.cl.inc"
    ;

/// Of a tensor, and a cosine and a sine for each of its elements, which broadcast. It turns its last axis's first
/// "pairs".
void infer_rotary(Layer& layer) {
  require(is_real(layer.input(0).type.data), "its input must be floats");
  for (const std::size_t input : {1, 2}) expansion(layer.shape(input), layer.shape(0));
  set_result(layer, layer.shape(0));
}

void prepare_rotary(Step& step) {
  const Layer& layer = step.layer();
  const Shape& shape = layer.shape(0);
  KernelCall call(step, "rotary");
  call.input("x", input_array(step, 0)).output("y", result_array(step));
  call.define("INTERLEAVED", layer.integer("interleaved", 0) != 0)
      .size("PAIRS", layer.integer("pairs"), Variation::any);
  add_epilogue(call, chain_after(layer, "x1 * x2 + x0 * x3", layer.inputs), layer.outputs.front(),
               {shape.size() - 1, shape.back()});
  call.launch_for_each(kRotarySource, product(shape) / shape.back(), shape.back(), Variation::any);
}

/// `x` is batch x heads x positions x size, or has its heads in its last axis. Without `positions`, the tables have a
/// row for each token.
Term rotate(const Call& call, const Term& x, const Term& cosines, const Term& sines, const Term& positions,
            std::int64_t heads) {
  require(x.rank() == 4 || (x.rank() == 3 && heads > 0 && x.size(2) % heads == 0),
          "its input of {} does not have {} heads", text_of(x.shape()), heads);
  const Term by_head = x.rank() == 4 ? x : x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads});
  const std::int64_t size = by_head.size(3);
  const std::int64_t turned = call.integer("rotary_embedding_dim", 0);
  const std::int64_t pairs = turned > 0 ? turned / 2 : cosines.size(-1);
  require(2 * pairs <= size && cosines.size(-1) >= pairs, "its cosines of {} do not suit heads of {}",
          text_of(cosines.shape()), size);
  const bool is_interleaved = call.flag("interleaved");
  const auto for_each_element = [&](const Term& table, double beyond) {
    Shape pair_of;
    for (std::int64_t at = 0; at < 2 * pairs; ++at) pair_of.push_back(is_interleaved ? at / 2 : at % pairs);
    const Term wide = table.gather(-1, x.list(pair_of)).pad(-1, 0, size - 2 * pairs, beyond).cast(x.data());
    return (positions ? wide.gather(0, positions) : wide).unsqueeze(x.rank() == 4 ? -3 : -2);
  };
  return by_head
      .op("kernlap.Rotary", {for_each_element(cosines, 1), for_each_element(sines, 0)},
          {{"pairs", pairs}, {"interleaved", is_interleaved ? 1 : 0}})
      .reshape(x.shape());
}

Terms lower_microsoft_rotary(const Call& call) {
  const Term& x = call[0];
  Term positions = call[1].cast(DataType::int64);
  // One position is that of the first token.
  if (positions.count() == 1) positions = (positions.reshape({1}) + call.counting(x.size(-2))).unsqueeze(0);
  const std::int64_t given = call.integer("num_heads", 0);
  const std::int64_t heads = given > 0 ? given : x.size(-1) / std::max<std::int64_t>(2 * call[2].size(-1), 1);
  return {rotate(call, x, call[2], call[3], positions, heads)};
}

}  // namespace

void add_rotary(Definitions& all) {
  all.push_back({"kernlap.Rotary", "", {infer_rotary}, {.prepare = prepare_rotary, .detail = {.takes_fused = true}}});
  all.push_back(composed("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", [](const Call& call) {
    return Terms{rotate(call, call[0], call[1], call[2], call.optional(3), call.integer("num_heads", 0))};
  }));
  const auto unsupported = [](const Layer& layer) {
    return layer.integer("is_packed_batching", 0) != 0 ? "with packed batches"
           : layer.real("scale", 1) != 1               ? "with a scale"
                                                       : "";
  };
  all.push_back({"com.microsoft.RotaryEmbedding",
                 "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
                 {.unsupported = unsupported},
                 {},
                 lower_microsoft_rotary});
}

}  // namespace kernlap::ops
