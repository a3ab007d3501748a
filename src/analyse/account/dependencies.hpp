// The graph of a process: everything that each command, and each wait of the host, had to wait for.
#pragma once

#include "analyse/account/cover.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

/// The command or user event that ended last, of those that something had to wait for.
struct Blocker {
  static constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

  Nanoseconds until = std::numeric_limits<Nanoseconds>::min();
  timeline::Index command = timeline::kNone;
  timeline::Index user_event = timeline::kNone;
};

/// A part of Dependencies' list of edges.
struct Edges {
  timeline::Index first = 0;
  timeline::Index count = 0;
};

/// A stretch in which a thread went on only once something had ended: a clFinish, a wait, a blocking transfer, a run of
/// polls, or a wait outside OpenCL that the times give away.
struct HostWait {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  timeline::Index thread = 0;
  timeline::Index call = timeline::kNone;  ///< The one that ended it. None for a wait outside OpenCL.
  Blocker blocker = {};
  timeline::Index for_thread = timeline::kNone;  ///< It waited for this thread to reach `blocker.until`.
  Edges edges = {};
};

/// Through wait lists, queue order and barriers. Commands without times pass on their own blockers. A command depends
/// only on those enqueued before it, so there is no cycle, whatever the stamps say.
class Dependencies {
 public:
  explicit Dependencies(const timeline::Process& process);

  /// The commands, as they were enqueued.
  const std::vector<timeline::Index>& order() const { return order_; }
  const Blocker& blocker_of(timeline::Index command) const { return blockers_[command]; }
  /// By thread, and then in the order of their ends.
  std::span<const HostWait> waits() const { return waits_; }
  std::span<const HostWait> waits_of(timeline::Index thread) const {
    return std::ranges::equal_range(waits_, thread, {}, &HostWait::thread);
  }

  /// A source is a command's position, or the number of commands plus a user event's position.
  std::span<const timeline::Index> sources(Edges edges) const {
    return std::span(sources_).subspan(edges.first, edges.count);
  }
  Edges edges_of(timeline::Index command) const { return edges_[command]; }

 private:
  class Walk;

  std::vector<timeline::Index> order_;
  std::vector<Blocker> blockers_;
  std::vector<Edges> edges_;
  std::vector<timeline::Index> sources_;
  std::vector<HostWait> waits_;
};

/// Markers and barriers only give order.
inline bool is_work(const timeline::Command& command) {
  return command.work != trace::Work::marker && command.work != trace::Work::barrier;
}
inline bool is_timed_work(const timeline::Command& command) { return command.timed() && is_work(command); }

std::vector<timeline::Index> enqueue_order(const timeline::Process& process);

/// The calls that may have waited, other than enqueues, in the order of their beginnings. They have no blockers yet.
std::vector<HostWait> waiting_calls(const timeline::Process& process);

/// The position of a function among those that the process names; past the end if it is not there.
timeline::Index function_named(const timeline::Process& process, std::string_view name);

}  // namespace kernlap::analysis
