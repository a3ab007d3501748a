#pragma once

#include "kernlap/network.hpp"

namespace kernlap::network {

/// Notes what is known of each layer on its scope, inside the calling thread's, for traces and instruments' headers.
void note_layer_facts(const std::vector<LayerInfo>& layers);

}  // namespace kernlap::network
