// Counts the device work that the library has accepted and not given to the driver, so that a timer which saw no
// kernel can say why.
#pragma once

#include <atomic>
#include <cstdint>

namespace kernlap::backlog {

/// Commands that a Queue holds now, and runs of a Network that have not started.
inline constinit std::atomic<std::int64_t> waiting{0};
/// Commands and runs so far that were refused, or skipped after a failure.
inline constinit std::atomic<std::uint64_t> dropped{0};

}  // namespace kernlap::backlog
