#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::network {

/// Notes what is known of each layer on its scope, inside the calling thread's, for traces and instruments' headers.
void note_layer_facts(const passes::Rows& rows);

}  // namespace kernlap::network
