// What held up each command, and each call that waited.
#pragma once

#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

/// The command or user event that ended last, of those that something had to wait for.
struct Blocker {
  static constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

  Nanoseconds until = std::numeric_limits<Nanoseconds>::min();
  timeline::Index command = timeline::kNone;
  timeline::Index user_event = timeline::kNone;
};

/// A call that returned only once something had ended: a clFinish, a wait, a blocking transfer, or a run of polls.
struct HostWait {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Blocker blocker;
};

/// Through wait lists, queue order and barriers. Commands without times pass on their own blockers. A command depends
/// only on those enqueued before it, so there is no cycle, whatever the stamps say.
class Dependencies {
 public:
  explicit Dependencies(const timeline::Process& process);

  /// The commands, as they were enqueued.
  const std::vector<timeline::Index>& order() const { return order_; }
  const Blocker& blocker_of(timeline::Index command) const { return blockers_[command]; }
  /// In the order of their ends.
  std::span<const HostWait> waits_of(timeline::Index thread) const { return waits_[thread]; }

 private:
  std::vector<timeline::Index> order_;
  std::vector<Blocker> blockers_;
  std::vector<std::vector<HostWait>> waits_;
};

/// Markers and barriers only give order.
inline bool is_work(const timeline::Command& command) {
  return command.work != trace::Work::marker && command.work != trace::Work::barrier;
}
inline bool is_timed_work(const timeline::Command& command) { return command.timed() && is_work(command); }

std::vector<timeline::Index> enqueue_order(const timeline::Process& process);

/// The position of a function among those that the process names; past the end if it is not there.
timeline::Index function_named(const timeline::Process& process, std::string_view name);

}  // namespace kernlap::analysis
