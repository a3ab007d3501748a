#pragma once

#include "engine/kernels/kernel_call.hpp"

namespace kernlap::ops {

/// Launches lines.cl's `task` along the axes from `begin` up to `end` of `shape`, taken as one.
void launch_lines(KernelCall& call, std::string_view task, Array source, Array target, const Shape& shape,
                  std::size_t begin, std::size_t end);

}  // namespace kernlap::ops
