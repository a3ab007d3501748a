// NVTX's start/end ranges and ITT's overlapped tasks need not nest, and belong to no one thread. The recorder gives a
// command one path, as if they did. This works out every range that the command was in.
#pragma once

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

struct RangeStart {
  Nanoseconds time = 0;
  Index thread = 0;
  Index label = 0;
};

/// Gives each such range one label for all its life, and fills in Process::overlaps.
void resolve_started_ranges(Process& process, std::vector<RangeStart> starts);

}  // namespace kernlap::timeline
