// One thread polls the device events that have handlers or sleepers, and sleeps when there are none. Drivers' own
// callbacks come milliseconds late, on their own threads, or never.
#pragma once

#include "kernlap/event.hpp"

namespace kernlap::detail {

/// Polls a device event until it is done. The thread starts on first use.
void watch(Event event);

bool on_completion_thread();

/// Whether the commands of `queue` end in the order in which they were enqueued.
bool is_in_order(cl_command_queue queue);

/// Polling stops when the process begins to exit, because the driver is about to shut down. While one of these lives it
/// goes on, for a static's destructor that waits.
struct KeepPolling {
  KeepPolling();
  KeepPolling(const KeepPolling&) = delete;
  KeepPolling& operator=(const KeepPolling&) = delete;
  ~KeepPolling();
};

/// On the completion thread: polls once, and returns how long to rest before the next time.
std::chrono::nanoseconds poll_watched();

}  // namespace kernlap::detail
