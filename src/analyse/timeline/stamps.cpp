#include "analyse/timeline/stamps.hpp"

#include <algorithm>
#include <cmath>

#include "analyse/timeline/clock_fit.hpp"

namespace kernlap::timeline {
namespace {

using trace::kComplete;
using trace::kEnd;
using trace::kQueued;
using trace::kStart;
using trace::kSubmit;

bool in_order(Nanoseconds earlier, Nanoseconds later) { return stamp_difference(later, earlier) >= 0; }

/// All that the fit needs of a command. It goes through these several times, and they are a quarter of the size.
struct Stamped {
  ClockSample sample;
  Nanoseconds start;
  Index command;
};

/// A driver that makes its stamps up gives command after command the same ones. A coarse timer repeats them too, but
/// only for commands that come within one tick of each other on the host.
void reject_constant_stamps(Process& process, std::vector<Stamped>& order, Nanoseconds tick) {
  bool has_rejected = false;
  for (auto run = order.begin(); run != order.end();) {
    const ClockSample& first = run->sample;
    const auto run_end = std::find_if_not(run + 1, order.end(), [&](const Stamped& other) {
      return other.sample.queued == first.queued && other.start == run->start && other.sample.end == first.end;
    });
    const bool apart = first.over_by + (tick - 1) < run_end[-1].sample.call_begin;
    const bool all =
        run == order.begin() && run_end == order.end() && order.size() > 1 && (tick == 1 || first.queued != first.end);
    has_rejected |= apart || all;
    for (; run != run_end; ++run) {
      if (apart || all) process.commands[run->command].timing = Timing::constant;
    }
  }
  if (has_rejected)
    std::erase_if(order, [&](const Stamped& entry) { return !process.commands[entry.command].timed(); });
}

void move_to_host_clock(Command& command, const ClockSegment& segment, double rate) {
  // COMPLETE takes no part in the fit, so nothing has checked it yet.
  if (command.completed) {
    const auto most = static_cast<double>(command.over_by - segment.to_host(command.end) + 2 * segment.error_bound);
    if (static_cast<double>(stamp_difference(*command.completed, command.end)) / rate > most) command.completed.reset();
  }
  command.duration = stamp_difference(command.end, command.start);
  if (rate != 1) command.duration = std::llround(static_cast<double>(command.duration) / rate);
  command.queued = segment.to_host(command.queued);
  command.start = segment.to_host(command.start);
  command.end = segment.to_host(command.end);
  if (command.submitted) command.submitted = segment.to_host(*command.submitted);
  if (command.completed) command.completed = segment.to_host(*command.completed);
}

/// Two segments each err in their own way, so neighbours on an in-order queue may seem to overlap where they meet.
class SeamRepair {
 public:
  explicit SeamRepair(std::size_t queues) : last_(queues) {}

  /// Returns how far it moved the command.
  Nanoseconds place(Command& command, std::size_t segment) {
    Last& last = last_[command.queue];
    const bool at_seam = last.segment != segment || last.moved;
    const Nanoseconds shift = at_seam ? std::max<Nanoseconds>(last.end - command.start, 0) : 0;
    command.start += shift;
    command.end += shift;
    if (command.completed) *command.completed += shift;
    last = {command.end, segment, shift > 0};
    return shift;
  }

 private:
  struct Last {
    Nanoseconds end = 0;
    std::size_t segment = 0;
    bool moved = false;
  };
  std::vector<Last> last_;
};

/// A stamp from a coarse timer says only which tick it was, and the host's own times may say more.
void keep_within_host_times(Command& command, const Call& enqueue) {
  for (Nanoseconds* time : {&command.queued, &command.start, &command.end})
    *time = std::clamp(*time, enqueue.begin, command.over_by);
  command.queued = std::min(command.queued, enqueue.end);
  if (command.submitted) command.submitted = std::clamp(*command.submitted, command.queued, command.start);
  if (command.completed) command.completed = std::max(*command.completed, command.end);
}

Clock align_device(Process& process, std::vector<Stamped>& order, Nanoseconds tick) {
  const auto began = [](const Stamped& entry) { return entry.sample.call_begin; };
  if (!std::ranges::is_sorted(order, {}, began)) std::ranges::stable_sort(order, {}, began);
  reject_constant_stamps(process, order, tick);

  const ClockFit fit = fit_clock(order.size(), tick, [&](std::size_t i) { return order[i].sample; });
  for (const std::size_t i : fit.impossible) process.commands[order[i].command].timing = Timing::impossible;
  if (fit.segments.empty()) return {};

  Clock clock{.rate = fit.rate, .jumps = fit.segments.size() - 1};
  Nanoseconds error_bound = 0;
  SeamRepair seams(process.queues.size());
  std::size_t segment = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (segment + 1 < fit.segments.size() && fit.segments[segment + 1].first_sample == i) ++segment;
    Command& command = process.commands[order[i].command];
    if (!command.timed()) continue;
    move_to_host_clock(command, fit.segments[segment], fit.rate);
    if (tick > 1) keep_within_host_times(command, process.calls[command.call]);
    const Nanoseconds shift = process.queues[command.queue].out_of_order ? 0 : seams.place(command, segment);
    if (shift > 0) ++clock.moved;
    error_bound = std::max(error_bound, fit.segments[segment].error_bound + shift);
  }
  clock.error_bound = error_bound;
  return clock;
}

}  // namespace

void apply_completion(Command& command, Nanoseconds time, const trace::Completion& completion) {
  const auto stamp = [&](trace::Stamp which) { return static_cast<Nanoseconds>(completion.get(which)); };
  command.over_by = time;
  command.queued = stamp(kQueued);
  command.start = stamp(kStart);
  command.end = stamp(kEnd);
  if (completion.status != 0) {
    command.timing = Timing::failed;
  } else if (!completion.has(kQueued) || !completion.has(kStart) || !completion.has(kEnd)) {
    command.timing = Timing::missing;
  } else if (command.queued == 0 || command.start == 0 || command.end == 0) {
    command.timing = Timing::zero;
  } else if (!in_order(command.queued, command.start) || !in_order(command.start, command.end) ||
             !in_order(command.queued, command.end)) {
    command.timing = Timing::misordered;
  } else {
    command.timing = Timing::timed;
    if (completion.has(kSubmit) && in_order(command.queued, stamp(kSubmit)) &&
        in_order(stamp(kSubmit), command.start)) {
      command.submitted = stamp(kSubmit);
    }
    if (completion.has(kComplete) && in_order(command.end, stamp(kComplete))) command.completed = stamp(kComplete);
  }
}

void align_clocks(Process& process) {
  std::vector<std::vector<Stamped>> commands_of(process.devices.size());
  if (commands_of.size() == 1) commands_of.front().reserve(process.commands.size());
  for (Index index = 0; index < process.commands.size(); ++index) {
    Command& command = process.commands[index];
    const Call& call = process.calls[command.call];
    if (command.timed() && command.over_by < call.begin) command.timing = Timing::impossible;
    if (!command.timed()) continue;
    commands_of[process.queues[command.queue].device].push_back(
        {{call.begin, call.end, command.over_by, command.queued, command.end}, command.start, index});
  }
  for (std::size_t device = 0; device < process.devices.size(); ++device) {
    process.devices[device].clock = align_device(process, commands_of[device], process.devices[device].tick);
  }
}

void start_after_waits(Process& process, std::span<const Index> commands) {
  // On an in-order queue, the start already follows the earlier commands.
  std::vector<Index> last_barrier(commands.empty() ? 0 : process.queues.size(), kNone);
  Index next = 0;
  for (const Index index : commands) {
    for (; next < index; ++next) {
      const Command& earlier = process.commands[next];
      if (earlier.work == Work::barrier && process.queues[earlier.queue].out_of_order)
        last_barrier[earlier.queue] = next;
    }
    Command& command = process.commands[index];
    if (!command.timed()) continue;
    const auto listed = std::ranges::equal_range(process.waits, command.call, {}, &Wait::call);
    std::vector<Wait> waits(listed.begin(), listed.end());
    if (last_barrier[command.queue] != kNone) waits.push_back({.command = last_barrier[command.queue]});
    if (listed.empty()) command.timing = Timing::no_start;
    for (const Wait& wait : waits) {
      std::optional<Nanoseconds> end;
      if (wait.user_event != kNone) end = process.user_events[wait.user_event].set;
      if (wait.command != kNone && process.commands[wait.command].timed()) end = process.commands[wait.command].end;
      if (!end) command.timing = Timing::no_start;
      if (end <= command.start) continue;
      command.start = std::min(*end, command.end);
      command.duration = command.end - command.start;
    }
  }
}

void end_unsampled_at_waits(Process& process) {
  if (!process.is_sampled()) return;
  const auto end_at = [&](Index index, const Call& wait) {
    if (index == kNone || wait.status != 0) return;
    Command& command = process.commands[index];
    if (command.timing == Timing::unsampled && command.over_by == 0) command.over_by = wait.end;
  };
  std::vector<Index> last(process.threads.size(), kNone);
  auto command = process.commands.begin();
  auto wait = process.waits.begin();
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    const bool enqueues = command != process.commands.end() && command->call == index;
    for (; wait != process.waits.end() && wait->call == index; ++wait) end_at(enqueues ? kNone : wait->command, call);
    Index& latest = last[call.thread];
    if (enqueues) {
      latest = static_cast<Index>(command++ - process.commands.begin());
    } else if (latest != kNone && process.commands[latest].queue == call.queue &&
               process.functions[call.function] == "clFinish") {
      end_at(latest, call);
    }
  }
}

}  // namespace kernlap::timeline
