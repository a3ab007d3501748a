// The time that each kind of problem may be costing. No instant counts for two of them.
#pragma once

#include <map>

#include "analyse/account/idle.hpp"
#include "analyse/account/iterations.hpp"

namespace kernlap::analysis {

struct Stake {
  Nanoseconds time = 0;
  Nanoseconds in_warm_up = 0;
  std::int64_t count = 0;
  std::map<std::string, Nanoseconds, std::less<>> by_name;

  void add(Nanoseconds more, bool is_warm_up, std::string_view name = {});
};

struct Stakes {
  /// Device time, busy or idle, from each first kernel on, less one-off builds and what is unknown.
  Nanoseconds whole = 0;

  // Of idle time.
  Stake host;         ///< By the innermost scope or task that holds most of it.
  Stake round_trips;  ///< The copies around host work that sits between a read and a write.
  Nanoseconds host_in_round_trips = 0;
  Stake builds;
  Stake allocations;
  Stake blocking_transfers;
  Stake wait_after_launch;
  Stake frequent_waits;
  Stake launches;
  Stake user_events;
  Stake dependencies;

  // Of busy time.
  Stake repeated_transfers;
  Stake few_groups;

  Stake unbalanced_loops;
  Stake repeated_builds;  ///< Their host time, whether or not a device waited.
};

/// Adds one process's.
class StakeGatherer {
 public:
  StakeGatherer(const timeline::Process& process, const Dependencies& dependencies, const Iterations& iterations,
                Stakes& stakes);

  /// Before its gaps.
  void add_device(const DeviceTime& device);
  void add_gap(const Gap& gap);
  void finish();

 private:
  void gather_builds();
  void gather_allocations();
  void gather_loops();
  void gather_transfers(const DeviceTime& device);
  void gather_small_launches(const DeviceTime& device);
  Nanoseconds time_in_calls(timeline::Index thread, const Interval& interval);
  Nanoseconds own_time(const Gap& gap, timeline::Index thread);
  Stake& stake_for_driver_time(const Gap& gap, timeline::Index thread);
  std::int64_t kernels_since_last_asked(timeline::Index before);
  bool is_warm_up(Nanoseconds time) const { return time < steady_from_; }

  const timeline::Process& process_;
  const Dependencies& dependencies_;
  Stakes& stakes_;
  Nanoseconds first_kernel_ = Blocker::kNever;
  Nanoseconds steady_from_ = 0;
  const bool has_iterations_;
  Nanoseconds whole_ = 0;
  Cover loop_builds_;
  Cover unbalanced_;
  Cover collections_;
  std::vector<Nanoseconds> loop_allocations_;  ///< When they were made or released.
  std::vector<bool> has_been_launched_;
  std::span<const timeline::Index> commands_left_;

  struct ThreadCalls {
    std::vector<timeline::Index> calls;
    std::size_t cursor = 0;
    std::vector<Interval> own_work;  ///< The longer stretches in which a device waited for it.
  };
  std::vector<ThreadCalls> threads_;
};

}  // namespace kernlap::analysis
