// What a thread did in some stretches of time, by its calls' stacks and by samples.
#pragma once

#include "analyse/account/account.hpp"

namespace kernlap::analysis {

class HostProfile {
 public:
  using Index = timeline::Index;
  /// The time that the samples of each stack stand for.
  using Sampled = std::map<Index, Nanoseconds>;

  /// The program's own time between two calls that have stacks.
  struct Between {
    Nanoseconds time = 0;
    Sampled python;
    Sampled native;
    Sampled other_threads;  ///< Native ones.
  };

  explicit HostProfile(const timeline::Process& process);

  void add(Index thread, const Interval& stretch);

  /// By the stacks of the call before and the call after, which are kNone at a thread's beginning and end.
  std::map<std::pair<Index, Index>, Between> between;
  /// By stack and function.
  std::map<std::pair<Index, Index>, Nanoseconds> in_calls;

  /// The stack of the thread's last call that had begun by then, or kNone.
  Index last_stack(Index thread, Nanoseconds time) const;
  /// The thread that enqueued what ended a gap, or else what began it.
  Index thread_of(const Gap& gap) const;

 private:
  void add_own_time(Index thread, const Interval& stretch, Between& entry) const;

  const timeline::Process& process_;
  std::vector<std::vector<Index>> calls_;  ///< Each thread's that have stacks, by their beginnings.
};

Nanoseconds sum_of(const HostProfile::Sampled& sampled);

}  // namespace kernlap::analysis
