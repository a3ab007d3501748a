#include "analyse/account/idle.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

/// A ready command that waits for longer is held up by something that no record shows: another process, a driver that
/// compiles at the first launch, or a missing flush.
constexpr Nanoseconds kLongestLaunch = 10'000'000;

Cause cause_of(const Blocker& blocker) { return blocker.user_event != kNone ? kUserEvent : kDependency; }

class GapJudge {
 public:
  GapJudge(const Process& process, const Dependencies& dependencies, Index device)
      : process_(process), dependencies_(dependencies) {
    std::vector<Interval> builds;
    builds.reserve(process.builds.size());
    for (const timeline::Build& build : process.builds)
      builds.push_back({build.begin, build.begin + build.duration.value_or(0)});
    builds_ = Cover(std::move(builds));

    // Work without times may have kept the device busy at any moment at which it could have run. So may
    // the work of a pause.
    std::vector<Interval> untimed;
    untimed.reserve(process.pauses.size());
    for (const timeline::Pause& pause : process.pauses) untimed.push_back({pause.begin, pause.end});
    Index index = 0;
    for (const Command& command : process.commands) {
      const Nanoseconds ready = dependencies.blocker_of(index++).until;
      if (command.timed() || !is_work(command) || process.queues[command.queue].device != device) continue;
      const bool was_seen_over =
          command.timing != timeline::Timing::unfinished && command.timing != timeline::Timing::no_event;
      untimed.push_back(
          {std::max(process.calls[command.call].begin, ready), was_seen_over ? command.over_by : Blocker::kNever});
    }
    untimed_ = Cover(std::move(untimed));
  }

  /// The command that ends a gap was first not enqueued, then blocked, and then ready.
  void judge(Gap& gap) const {
    gap.causes = {};
    gap.host.clear();
    const timeline::Call& enqueue = process_.calls[process_.commands[gap.after].call];
    const Blocker& blocker = dependencies_.blocker_of(gap.after);
    const Nanoseconds enqueued = std::clamp(enqueue.begin, gap.begin, gap.end);
    const Nanoseconds ready = std::clamp(blocker.until, enqueued, gap.end);
    untimed_.split(gap, [&](const Interval& piece, bool is_untimed) {
      if (is_untimed) {
        gap.causes[kUnknown] += piece.length();
        return;
      }
      builds_.split(piece.within({gap.begin, enqueued}), [&](const Interval& part, bool is_build) {
        is_build ? void(gap.causes[kBuild] += part.length()) : judge_host(gap, part, enqueue.thread);
      });
      gap.causes[cause_of(blocker)] += piece.within({enqueued, ready}).length();
      gap.causes[gap.end - ready <= kLongestLaunch ? kLaunch : kUnknown] += piece.within({ready, gap.end}).length();
    });
  }

 private:
  /// The thread may itself have been waiting, for another device or a user event.
  void judge_host(Gap& gap, Interval rest, Index thread) const {
    const auto give_to_host = [&](const Interval& part) {
      if (part.length() > 0) gap.causes[kHost] += gap.host.emplace_back(part).length();
    };
    const std::span<const HostWait> waits = dependencies_.waits_of(thread);
    auto wait = std::ranges::upper_bound(waits, rest.begin, {}, &HostWait::end);
    for (; wait != waits.end() && wait->begin < rest.end; ++wait) {
      const Interval blocked = rest.within({wait->begin, std::min(wait->blocker.until, wait->end)});
      if (blocked.end <= blocked.begin) continue;
      give_to_host({rest.begin, blocked.begin});
      gap.causes[cause_of(wait->blocker)] += blocked.length();
      rest.begin = blocked.end;
    }
    give_to_host(rest);
  }

  const Process& process_;
  const Dependencies& dependencies_;
  Cover builds_;
  Cover untimed_;
};

}  // namespace

std::optional<DeviceTime> device_time(const Process& process, const Dependencies& dependencies, Index device) {
  DeviceTime time{.span = {Blocker::kNever, 0}};
  for (const Index index : dependencies.order()) {
    const Command& command = process.commands[index];
    if (process.queues[command.queue].device != device || !is_work(command)) continue;
    time.span.begin = std::min(time.span.begin, process.calls[command.call].begin);
    if (command.timed()) time.commands.push_back(index);
  }
  if (time.commands.empty()) return {};
  const auto start = [&](Index index) { return process.commands[index].start; };
  if (!std::ranges::is_sorted(time.commands, {}, start)) std::ranges::stable_sort(time.commands, {}, start);
  time.span.end = time.span.begin = std::min(time.span.begin, start(time.commands.front()));
  for (const Index index : time.commands) {
    const Command& command = process.commands[index];
    time.busy += Interval{std::max(command.start, time.span.end), command.end}.length();
    time.span.end = std::max({time.span.end, command.start, command.end});
  }
  return time;
}

void for_each_gap(const Process& process, const Dependencies& dependencies, const DeviceTime& device,
                  const std::function<void(const Gap&)>& visit) {
  const GapJudge judge(process, dependencies, process.queues[process.commands[device.commands.front()].queue].device);
  Gap gap{{device.span.begin}};
  for (const Index index : device.commands) {
    const Command& command = process.commands[index];
    gap.end = command.start;
    gap.after = index;
    if (gap.length() > 0) {
      judge.judge(gap);
      visit(gap);
    }
    if (std::max(command.start, command.end) >= gap.begin) {
      gap.begin = std::max(command.start, command.end);
      gap.before = index;
    }
  }
}

}  // namespace kernlap::analysis
