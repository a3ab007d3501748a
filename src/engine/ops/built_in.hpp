#pragma once

#include "engine/terms/builder.hpp"

namespace kernlap::ops {

/// All of them, by type.
const Definitions& definitions();

// Those with kernels, and those that are known while planning.
void add_attention_kernels(Definitions& all);
void add_cast(Definitions& all);
void add_channels_last(Definitions& all);
void add_concat(Definitions& all);
void add_constants(Definitions& all);
void add_convolutions(Definitions& all);
void add_elementwise(Definitions& all);
void add_gather_and_scatter(Definitions& all);
void add_key_value_cache(Definitions& all);
void add_matrix_products(Definitions& all);
void add_few_rows(Definitions& all);
void add_movements(Definitions& all);
void add_normalisations(Definitions& all);
void add_pools(Definitions& all);
void add_prior_box(Definitions& all);
void add_recurrent(Definitions& all);
void add_reductions(Definitions& all);
void add_resize(Definitions& all);
void add_rotary(Definitions& all);
void add_views(Definitions& all);

// In composed/: those that are made of others.
void add_attention(Definitions& all);
void add_control_flow(Definitions& all);
void add_einsum(Definitions& all);
void add_indexing(Definitions& all);
void add_norms(Definitions& all);
void add_quantisation(Definitions& all);
void add_rearrangements(Definitions& all);
void add_sequences(Definitions& all);
void add_stateful_layers(Definitions& all);

// In host/: those that run on the host.
void add_detection(Definitions& all);
void add_determinant(Definitions& all);
void add_random(Definitions& all);
void add_sampling(Definitions& all);
void add_selection(Definitions& all);
void add_signals(Definitions& all);

/// For an operator that is only its lowering.
inline Definition composed(std::string type, std::string attributes, std::function<Terms(const Call&)> lower) {
  return {.type = std::move(type), .attributes = std::move(attributes), .lower = std::move(lower)};
}

}  // namespace kernlap::ops
