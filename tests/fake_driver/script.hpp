// How the fake driver behaves. KERNLAP_FAKE holds a comma list of drivers to imitate and of `name=value` settings, such
// as "nvidia,rate=1.0001". A kernel runs for the number of nanoseconds in its argument 0, and one named "fail" fails.
// One named "crash" kills the process during its enqueue, and the process's first launch of "refused_once" is refused.
#pragma once

#include <string>

#include "base/clock.hpp"

namespace kernlap::fake {

struct Script {
  std::string name = "Fake";
  int devices = 1;

  /// "own", "host" (CLOCK_MONOTONIC_RAW) or "realtime".
  std::string clock = "own";
  double rate = 1;               ///< Device time per host time.
  Nanoseconds tick = 1;          ///< Stamps are multiples of it, and the device says so.
  long step_at = 0;              ///< From this command on, counted from 1, the clock is...
  Nanoseconds step = 0;          ///< ...this much ahead.
  Nanoseconds complete_lag = 0;  ///< From END to COMPLETE.
  /// "good", "zero", "constant" (0, 1, 2, 3), "frozen" (constant but not 0), "unwritten", "reversed", "overlong" or
  /// "refused".
  std::string stamps = "good";
  bool zero_barrier_stamps = false;
  bool queued_at_flush = false;
  bool stamps_when_unfinished = false;
  bool stamps_unasked = false;  ///< On queues without profiling.
  bool device_timer = false;    ///< clGetDeviceAndHostTimer works, on another base than the events.

  Nanoseconds callback_delay = 0;  ///< If not 0, callbacks come from a thread of the driver's.
  bool callback_when_finished = true;
  /// What a failed event's callback gets: "status", "complete" or "never".
  std::string failed_callback = "status";
  bool needs_flush = false;
  bool finish_after_flush_returns_early = false;
  bool user_event_resets = false;
  bool failure_spreads = false;       ///< To the next command of the queue.
  bool stuck_behind_failure = false;  ///< A command enqueued behind a failed event never ends.
  bool aborts_for_released_dependents = false;
  /// "overlap", "serial" or "refused".
  std::string out_of_order = "overlap";
  bool queues_overlap = true;
  bool forgets_other_lists = false;  ///< Property lists without CL_QUEUE_PROPERTIES read back empty.
  bool refuses_profiling = false;
  bool refuses_events = false;  ///< As a queue of cl_intel_command_queue_families may.
  bool aborts_at_exit = false;  ///< On any call from an exit handler.
};

const Script& script();

/// What the device's clock reads at a host time, for its n-th command.
std::uint64_t device_time(Nanoseconds host_time, long command);

}  // namespace kernlap::fake
