#pragma once

#include "engine/ops/kernel_call.hpp"

namespace kernlap::ops {

/// Launches lines.cl's `task` along the axes from `begin` up to `end` of `shape`, taken as one.
void launch_lines(KernelCall& call, std::string_view task, const Shape& shape, std::size_t begin, std::size_t end);

}  // namespace kernlap::ops
