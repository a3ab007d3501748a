// A thread that waits on a condition variable, for an event's callback or for another thread, makes no OpenCL call. But
// it falls silent, and goes on just after what it waited for. Without these waits, a worker's idle time would pass for
// the host's own work.
#pragma once

#include "analyse/account/dependencies.hpp"

namespace kernlap::analysis {

/// Each has either `for_thread` or `blocker.command`, and no edges.
std::vector<HostWait> find_hand_offs(const timeline::Process& process);

}  // namespace kernlap::analysis
