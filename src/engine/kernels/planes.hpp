// Windows over single channels, on a CPU.
#pragma once

#include "engine/kernels/window.hpp"

namespace kernlap::ops {

/// Whether planes_cpu.cl has room for it.
bool suits_planes(const Window& window);

/// `call` has its buffers, its epilogue, and FILTERS and MULTIPLIER. A pool has no weights.
void launch_planes(KernelCall& call, const Window& window, std::int64_t planes, bool is_max_pool);

}  // namespace kernlap::ops
