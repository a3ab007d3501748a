// The queues on which a network's runs follow one another, whichever plans they have.
#pragma once

#include <deque>

#include "engine/network/recipe.hpp"

namespace kernlap::network {

/// Whether a Network's events have intervals. libkernlap sets it as it is loaded. `kernlap model` leaves it off, so
/// that it measures latency on queues without profiling.
inline constinit bool networks_are_timed = false;

/// For one thread at a time, but for its constant members.
class Lane {
 public:
  Lane(const Device& device, std::size_t count, bool timed);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  const Queue& queue(std::size_t index) const { return queues_[index]; }
  /// What each queue's first command of a new run must wait for.
  Queue::Events begin_run();
  /// Has the fault record read once `work` is done, and gives events that also fail if it holds one of this run's.
  std::vector<Event> checked(std::vector<Event> work, std::shared_ptr<const std::vector<Recipe::Fault>> faults);
  /// With `may_have_failed`, the queues forget their failures, which must not reach the next run.
  void end_run(Event done, bool may_have_failed);

  std::int32_t run_number() const { return static_cast<std::int32_t>(runs_); }

  const std::size_t size;
  const bool is_timed;  ///< Whether the events of its runs have intervals.
  const Buffer fault_record;

 private:
  /// As prelude.cl writes it.
  struct FaultRecord {
    std::int32_t run = 0;
    std::uint32_t code = 0;
    std::int64_t number = 0;
  };

  std::vector<Queue> queues_;
  std::uint32_t runs_ = 0;
  Event previous_run_;
  /// The driver writes to these, even if nobody holds their run any more.
  std::deque<std::pair<Event, std::shared_ptr<FaultRecord>>> reads_;
};

}  // namespace kernlap::network
