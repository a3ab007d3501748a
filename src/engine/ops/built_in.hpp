#pragma once

#include "kernlap/registry.hpp"

namespace kernlap::ops {

/// Registers an operator; `kernels` for float32, if it has a `prepare`; and its `fold`, if any, for the host.
void add_operator(Registry& registry, const std::string& type, const Operator& meaning, Implementation kernels = {});

void add_cast(Registry& registry);
void add_concat(Registry& registry);
void add_constants(Registry& registry);
void add_convolutions(Registry& registry);
void add_elementwise(Registry& registry);
void add_matrix_products(Registry& registry);
void add_movements(Registry& registry);
void add_normalisations(Registry& registry);
void add_pools(Registry& registry);
void add_prior_box(Registry& registry);
void add_reductions(Registry& registry);
void add_resize(Registry& registry);
void add_views(Registry& registry);

}  // namespace kernlap::ops
