// Turns a command's dependencies into a wait list for the driver, and a list of what the host must wait for first.
#pragma once

#include <deque>

#include "kernlap/queue.hpp"

namespace kernlap::detail {

struct WaitPlan {
  Queue::Events waits;     ///< Unfinished commands of the queue's context, which the driver can wait for.
  Queue::Events blockers;  ///< Unfinished events that it cannot. Empty if there is a failure.
  std::string failure;
  std::size_t parts = 0;  ///< How many events were looked at.
};

/// For one queue, and one thread at a time.
class WaitPlanner {
 public:
  explicit WaitPlanner(cl_command_queue queue);

  WaitPlan plan_for(const Queue::Events& after);

  /// Notes that `command` was enqueued behind `after`, whose plan had this many parts.
  void note_enqueued(const Event& command, const Queue::Events& after, std::size_t parts);

 private:
  /// On an in-order queue, a pending command that waits for a large group takes that group's place in later wait
  /// lists. Otherwise each of many commands behind the group would list all of its members again.
  struct StandIn {
    Event command;
    Queue::Events groups;
  };

  const Event* stand_in_for(const EventCore& group) const;
  cl_command_queue queue_in_our_context(cl_event event) const;

  cl_command_queue queue_;
  cl_context context_;
  bool is_in_order_;
  std::deque<StandIn> stand_ins_;
};

/// Has `resume` run once, as one of our jobs, when all of `blockers` have completed or one has failed.
void when_unblocked(const Queue::Events& blockers, std::function<void()> resume);

}  // namespace kernlap::detail
