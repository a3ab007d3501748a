#include "analyse/account/dependencies.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

void keep_later(Blocker& blocker, const Blocker& other) {
  if (other.until >= blocker.until) blocker = other;
}

/// Goes through a process's commands and waiting calls in the order in which they began.
class DependencyWalk {
 public:
  DependencyWalk(const Process& process, std::vector<Blocker>& blockers)
      : process_(process), blockers_(blockers), is_enqueued_(blockers.size()), queues_(process.queues.size()) {}

  /// Gives what those behind the command wait for.
  Blocker enqueue(Index index) {
    const timeline::Command& command = process_.commands[index];
    QueueState& queue = queues_[command.queue];
    const auto waits = waits_of(command.call);
    const bool follows_all = !process_.queues[command.queue].out_of_order || (!is_work(command) && waits.empty());
    blockers_[index] = latest_of(waits);
    keep_later(blockers_[index], follows_all ? queue.all : queue.barrier);
    is_enqueued_[index] = true;

    const Blocker passed = passed_on(index);
    keep_later(queue.all, passed);
    if (command.work == trace::Work::barrier) queue.barrier = passed;
    // Its having run shows that those before it were over, even if their stamps, or a lost record, say otherwise.
    if (follows_all && is_timed_work(command)) queue.all = passed;
    return passed;
  }

  Blocker awaited_by(Index call) const {
    const Index queue = process_.calls[call].queue;
    return queue != kNone ? queues_[queue].all : latest_of(waits_of(call));
  }

 private:
  struct QueueState {
    Blocker all;
    Blocker barrier;
  };
  using Waits = std::ranges::subrange<std::deque<timeline::Wait>::const_iterator>;

  Waits waits_of(Index call) const { return std::ranges::equal_range(process_.waits, call, {}, &timeline::Wait::call); }

  Blocker passed_on(Index index) const {
    const timeline::Command& command = process_.commands[index];
    return is_timed_work(command) ? Blocker{command.end, index} : blockers_[index];
  }

  Blocker latest_of(const Waits& waits) const {
    Blocker latest;
    for (const timeline::Wait& wait : waits) {
      if (wait.command != kNone && is_enqueued_[wait.command]) keep_later(latest, passed_on(wait.command));
      if (wait.user_event != kNone)
        keep_later(latest,
                   {process_.user_events[wait.user_event].set.value_or(Blocker::kNever), kNone, wait.user_event});
    }
    return latest;
  }

  const Process& process_;
  std::vector<Blocker>& blockers_;
  std::vector<bool> is_enqueued_;
  std::vector<QueueState> queues_;
};

/// Calls that may have waited, other than enqueues, each with the time from which it did.
std::vector<std::pair<Nanoseconds, Index>> waiting_calls(const Process& process) {
  const Index finish = function_named(process, "clFinish");
  const Index wait = function_named(process, "clWaitForEvents");
  const Index poll = function_named(process, "clGetEventInfo");
  std::vector<std::optional<Nanoseconds>> polling_since(process.threads.size());
  std::vector<std::pair<Nanoseconds, Index>> calls;
  Index index = 0;
  for (const timeline::Call& call : process.calls) {
    std::optional<Nanoseconds>& since = polling_since[call.thread];
    if (call.function == finish || call.function == wait) calls.emplace_back(call.begin, index);
    if (call.function != poll) {
      if (process.folded(index) == nullptr) since.reset();
    } else if (std::ranges::binary_search(process.waits, index, {}, &timeline::Wait::call)) {
      calls.emplace_back(std::exchange(since, std::nullopt).value_or(call.begin), index);
    } else if (!since) {
      since = call.begin;
    }
    ++index;
  }
  std::ranges::sort(calls, {}, [&](const auto& entry) { return process.calls[entry.second].begin; });
  return calls;
}

}  // namespace

Index function_named(const Process& process, std::string_view name) {
  return static_cast<Index>(std::ranges::find(process.functions, name) - process.functions.begin());
}

std::vector<Index> enqueue_order(const Process& process) {
  std::vector<Index> order(process.commands.size());
  std::iota(order.begin(), order.end(), 0);
  const auto began = [&](Index command) { return process.calls[process.commands[command].call].begin; };
  if (!std::ranges::is_sorted(order, {}, began)) std::ranges::stable_sort(order, {}, began);
  return order;
}

Dependencies::Dependencies(const Process& process)
    : order_(enqueue_order(process)), blockers_(process.commands.size()), waits_(process.threads.size()) {
  DependencyWalk walk(process, blockers_);
  const auto calls = waiting_calls(process);
  auto next = calls.begin();
  const auto take_calls_before = [&](std::pair<Nanoseconds, Index> limit) {
    for (; next != calls.end() && std::pair(process.calls[next->second].begin, next->second) < limit; ++next) {
      const timeline::Call& call = process.calls[next->second];
      waits_[call.thread].push_back({next->first, call.end, walk.awaited_by(next->second)});
    }
  };
  for (const Index index : order_) {
    const timeline::Command& command = process.commands[index];
    const timeline::Call& call = process.calls[command.call];
    take_calls_before({call.begin, command.call});
    const Blocker passed = walk.enqueue(index);
    if (command.blocking) waits_[call.thread].push_back({call.begin, call.end, passed});
  }
  take_calls_before({Blocker::kNever, 0});
  for (std::vector<HostWait>& waits : waits_) std::ranges::stable_sort(waits, {}, &HostWait::end);
}

}  // namespace kernlap::analysis
