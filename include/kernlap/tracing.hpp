// Choosing, from inside the program, which part of its run `kernlap run` records.
//
//   warm_up();                    // kernlap run --paused -- ./program
//   kernlap::start_tracing();
//   serve(100);
//   kernlap::stop_tracing();
//
// These act on all threads of the calling process, are thread-safe, and never wait for a device. They do not nest: the
// last call counts. Without `kernlap run` they do nothing, and instruments are not affected.
#pragma once

#include "kernlap/api.h"

namespace kernlap {

/// Records from now on, though never before `--delay` or after `--duration`.
KERNLAP_API void start_tracing() noexcept;

/// Commands that were enqueued before this are still timed.
KERNLAP_API void stop_tracing() noexcept;

/// Whether a call made now would be in the trace.
KERNLAP_API bool is_tracing() noexcept;

}  // namespace kernlap
