#pragma once

#include "ort/api.hpp"

namespace kernlap::ort {

/// The nodes that the engine takes, in as few parts as it can: a part ends only where a path goes through a node that
/// it does not take. Only tensors go in and out of a part.
std::vector<std::vector<const OrtNode*>> partition(const Ort::ConstGraph& graph);

}  // namespace kernlap::ort
