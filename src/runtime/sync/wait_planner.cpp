#include "runtime/sync/wait_planner.hpp"

#include "base/query.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/sync/completion_thread.hpp"
#include "runtime/sync/event_graph.hpp"

namespace kernlap::detail {
namespace {

/// A wait list of up to this many events costs little more than the launch itself.
constexpr std::size_t kMostPartsWithoutStandIn = 32;
/// Bounds the search for a stand-in, and the events that a queue keeps alive.
constexpr std::size_t kMostStandIns = 8;
constexpr std::size_t kMostGroupsOfStandIn = 8;

}  // namespace

WaitPlanner::WaitPlanner(cl_command_queue queue)
    : queue_(queue),
      context_(query<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT)),
      is_in_order_(is_in_order(queue)) {}

WaitPlan WaitPlanner::plan_for(const Queue::Events& after) {
  WaitPlan plan;
  if (after.empty()) return plan;
  std::erase_if(stand_ins_, [](const StandIn& stand_in) {
    return EventCore::of(stand_in.command)->refresh(false) != Event::State::pending;
  });
  visit_parts(after, [&](const Event& part, EventCore& core) {
    ++plan.parts;
    // A group remembers how many of its members are done, so asking it first spares every later plan the walk.
    const Event::State state = core.refresh(false);
    if (state == Event::State::failed) plan.failure = core.error();
    if (state != Event::State::pending) return false;
    if (!core.members().empty()) {
      const Event* stand_in = stand_in_for(core);
      if (stand_in != nullptr) plan.waits.push_back(*stand_in);
      return stand_in == nullptr;
    }
    cl_command_queue queue = queue_in_our_context(core.device_event());
    if (queue != nullptr && queue != queue_) core.refresh(true);  // Waiting across queues needs a flush.
    (queue != nullptr ? plan.waits : plan.blockers).push_back(part);
    return false;
  });
  if (!plan.failure.empty()) plan.blockers.clear();
  return plan;
}

void WaitPlanner::note_enqueued(const Event& command, const Queue::Events& after, std::size_t parts) {
  if (!is_in_order_ || parts <= kMostPartsWithoutStandIn) return;
  StandIn stand_in{command};
  for (const Event& dependency : after) {
    const EventCore* core = EventCore::of(dependency);
    if (core != nullptr && !core->members().empty() && stand_in.groups.size() < kMostGroupsOfStandIn)
      stand_in.groups.push_back(dependency);
  }
  if (stand_in.groups.empty()) return;
  if (stand_ins_.size() == kMostStandIns) stand_ins_.pop_front();
  stand_ins_.push_back(std::move(stand_in));
}

const Event* WaitPlanner::stand_in_for(const EventCore& group) const {
  for (const StandIn& stand_in : stand_ins_) {
    if (std::ranges::count(stand_in.groups, &group, EventCore::of) > 0) return &stand_in.command;
  }
  return nullptr;
}

/// Null for a raw user event too: its owner may fail it, which must not reach the driver's wait lists.
cl_command_queue WaitPlanner::queue_in_our_context(cl_event event) const {
  if (event == nullptr) return nullptr;
  return capture::unrecorded([&]() -> cl_command_queue {
    auto* queue = query<cl_command_queue>(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    return queue == queue_ || query<cl_context>(clGetEventInfo, event, CL_EVENT_CONTEXT) == context_ ? queue : nullptr;
  });
}

void when_unblocked(const Queue::Events& blockers, std::function<void()> resume) {
  struct Countdown {
    std::atomic<std::size_t> left;
    std::function<void()> resume;
    std::atomic<bool> resumed{false};
  };
  const auto countdown = std::make_shared<Countdown>(blockers.size(), std::move(resume));
  for (const Event& blocker : blockers) {
    EventCore::of(blocker)->add_handler(JobKind::ours, [countdown](Event::State outcome) {
      const bool is_over = --countdown->left == 0 || outcome == Event::State::failed;
      if (is_over && !countdown->resumed.exchange(true)) std::exchange(countdown->resume, {})();
    });
  }
}

}  // namespace kernlap::detail
