#include "analyse/account/dependencies.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "analyse/account/hand_offs.hpp"

namespace kernlap::analysis {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

/// Goes through a process's commands and waiting calls in the order in which they began.
class Dependencies::Walk {
 public:
  Walk(const Process& process, Dependencies& graph)
      : process_(process), graph_(graph), is_enqueued_(process.commands.size()), queues_(process.queues.size()) {}

  void enqueue(Index index) {
    const timeline::Command& command = process_.commands[index];
    QueueState& queue = queues_[command.queue];
    const std::size_t first = graph_.sources_.size();
    const bool has_list = add_wait_list(command.call);
    const bool follows_all = !process_.queues[command.queue].out_of_order || (!is_work(command) && !has_list);
    if (follows_all) {
      add_sources(queue.unordered);
      queue.unordered.clear();
    } else if (queue.barrier != kNone) {
      graph_.sources_.push_back(queue.barrier);
    }
    graph_.edges_[index] = edges_from(first);
    graph_.blockers_[index] = latest_of(graph_.edges_[index]);
    is_enqueued_[index] = true;
    queue.unordered.push_back(index);
    if (command.work == trace::Work::barrier) queue.barrier = index;

    if (!command.blocking) return;
    const timeline::Call& call = process_.calls[command.call];
    add_wait_for(index, {call.begin, call.end, call.thread, command.call});
  }

  void add_waiting_call(HostWait wait) {
    const std::size_t first = graph_.sources_.size();
    const Index queue = process_.calls[wait.call].queue;
    queue != kNone ? add_sources(queues_[queue].unordered) : void(add_wait_list(wait.call));
    wait.edges = edges_from(first);
    wait.blocker = latest_of(wait.edges);
    // All of those are over now, so the last stands for them.
    if (queue != kNone && wait.edges.count > 1 && wait.blocker.command != kNone)
      queues_[queue].unordered = {wait.blocker.command};
    graph_.waits_.push_back(wait);
  }

  void add_wait_for(Index command, HostWait wait) {
    wait.edges = {static_cast<Index>(graph_.sources_.size()), 1};
    graph_.sources_.push_back(command);
    wait.blocker = latest_of(wait.edges);
    graph_.waits_.push_back(wait);
  }

 private:
  struct QueueState {
    std::vector<Index> unordered;  ///< The commands that no later one is known to follow.
    Index barrier = kNone;
  };

  void add_sources(std::span<const Index> sources) {
    graph_.sources_.insert(graph_.sources_.end(), sources.begin(), sources.end());
  }

  /// False if the call has none.
  bool add_wait_list(Index call) {
    const auto waits = std::ranges::equal_range(process_.waits, call, {}, &timeline::Wait::call);
    for (const timeline::Wait& wait : waits) {
      if (wait.command != kNone && is_enqueued_[wait.command]) graph_.sources_.push_back(wait.command);
      if (wait.user_event != kNone)
        graph_.sources_.push_back(static_cast<Index>(is_enqueued_.size()) + wait.user_event);
    }
    return !waits.empty();
  }

  Edges edges_from(std::size_t first) const {
    return {static_cast<Index>(first), static_cast<Index>(graph_.sources_.size() - first)};
  }

  Blocker passed_on_by(Index source) const {
    if (const auto commands = static_cast<Index>(is_enqueued_.size()); source >= commands)
      return {process_.user_events[source - commands].set.value_or(Blocker::kNever), kNone, source - commands};
    const timeline::Command& command = process_.commands[source];
    return is_timed_work(command) ? Blocker{command.end, source} : graph_.blockers_[source];
  }

  Blocker latest_of(Edges edges) const {
    Blocker latest;
    for (const Index source : graph_.sources(edges)) {
      if (const Blocker other = passed_on_by(source); other.until >= latest.until) latest = other;
    }
    return latest;
  }

  const Process& process_;
  Dependencies& graph_;
  std::vector<bool> is_enqueued_;
  std::vector<QueueState> queues_;
};

std::vector<HostWait> waiting_calls(const Process& process) {
  const Index finish = function_named(process, "clFinish");
  const Index wait = function_named(process, "clWaitForEvents");
  const Index poll = function_named(process, "clGetEventInfo");
  std::vector<std::optional<Nanoseconds>> polling_since(process.threads.size());
  std::vector<HostWait> waits;
  Index index = 0;
  for (const timeline::Call& call : process.calls) {
    std::optional<Nanoseconds>& since = polling_since[call.thread];
    if (call.function == finish || call.function == wait) waits.push_back({call.begin, call.end, call.thread, index});
    if (call.function != poll) {
      if (since && process.folded(index) == nullptr) since.reset();
    } else if (std::ranges::binary_search(process.waits, index, {}, &timeline::Wait::call)) {
      waits.push_back({std::exchange(since, std::nullopt).value_or(call.begin), call.end, call.thread, index});
    } else if (!since) {
      since = call.begin;
    }
    ++index;
  }
  std::ranges::stable_sort(waits, {}, [&](const HostWait& entry) { return process.calls[entry.call].begin; });
  return waits;
}

Index function_named(const Process& process, std::string_view name) {
  return static_cast<Index>(std::ranges::find(process.functions, name) - process.functions.begin());
}

std::vector<Index> enqueue_order(const Process& process) {
  std::vector<Index> order(process.commands.size());
  std::iota(order.begin(), order.end(), 0);
  if (process.census && process.census->is_in_order) return order;
  const auto began = [&](Index command) { return process.calls[process.commands[command].call].begin; };
  if (!std::ranges::is_sorted(order, {}, began)) std::ranges::stable_sort(order, {}, began);
  return order;
}

Dependencies::Dependencies(const Process& process)
    : order_(enqueue_order(process)), blockers_(process.commands.size()), edges_(process.commands.size()) {
  sources_.reserve(order_.size() + order_.size() / 8 + process.waits.size());
  Walk walk(process, *this);
  const std::vector<HostWait> calls = waiting_calls(process);
  auto next = calls.begin();
  const auto take_calls_before = [&](std::pair<Nanoseconds, Index> limit) {
    for (; next != calls.end() && std::pair(process.calls[next->call].begin, next->call) < limit; ++next)
      walk.add_waiting_call(*next);
  };
  for (const Index index : order_) {
    const Index call = process.commands[index].call;
    take_calls_before({process.calls[call].begin, call});
    walk.enqueue(index);
  }
  take_calls_before({Blocker::kNever, 0});
  for (const HostWait& wait : find_hand_offs(process))
    wait.for_thread != kNone ? waits_.push_back(wait) : walk.add_wait_for(wait.blocker.command, wait);
  std::ranges::stable_sort(waits_, {}, [](const HostWait& wait) { return std::pair(wait.thread, wait.end); });
}

}  // namespace kernlap::analysis
