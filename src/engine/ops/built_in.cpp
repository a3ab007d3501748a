#include "engine/ops/built_in.hpp"

#include "engine/graph/layer.hpp"

namespace kernlap {
namespace {

/// For one that has no `infer` of its own, this lowers it and keeps only the outputs.
void infer_built_in(const ops::Definition& definition, Layer& layer) {
  if (definition.meaning.infer) return definition.meaning.infer(layer);
  ops::Builder builder(ops::definitions());
  ops::Call call{layer, &builder};
  for (const Value& input : layer.inputs) call.terms.push_back(input ? ops::Term(builder, input) : ops::Term());
  const ops::Terms outputs = definition.lower(call);
  for (std::size_t index = 0; index < std::min(outputs.size(), layer.outputs.size()); ++index) {
    if (outputs[index]) layer.outputs[index].type = outputs[index].value().type;
  }
}

}  // namespace

const ops::Definitions& ops::definitions() {
  // Never destroyed, because a network may outlive main.
  static const Definitions* const kAll = [] {
    auto* all = new Definitions();
    for (const auto add : {add_attention_kernels,
                           add_cast,
                           add_channels_last,
                           add_concat,
                           add_constants,
                           add_convolutions,
                           add_elementwise,
                           add_few_rows,
                           add_gather_and_scatter,
                           add_key_value_cache,
                           add_matrix_products,
                           add_movements,
                           add_normalisations,
                           add_pools,
                           add_prior_box,
                           add_recurrent,
                           add_reductions,
                           add_resize,
                           add_rotary,
                           add_views,
                           add_attention,
                           add_control_flow,
                           add_einsum,
                           add_indexing,
                           add_norms,
                           add_quantisation,
                           add_rearrangements,
                           add_sequences,
                           add_stateful_layers,
                           add_detection,
                           add_determinant,
                           add_random,
                           add_sampling,
                           add_selection,
                           add_signals}) {
      add(*all);
    }
    std::ranges::sort(*all, {}, &Definition::type);
    return all;
  }();
  return *kAll;
}

Registry Registry::built_in() {
  Registry registry;
  for (const ops::Definition& definition : ops::definitions()) {
    if (definition.type.starts_with(graph::kOwnPrefix)) continue;
    Operator meaning = definition.meaning;
    meaning.infer = ops::BuiltInInference{&definition, infer_built_in};
    registry.add(definition.type, std::move(meaning));
  }
  return registry;
}

}  // namespace kernlap
