#include "analyse/account/account.hpp"

#include <numeric>

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

constexpr std::array<std::pair<std::string_view, std::string_view>, kCauseCount> kCauses{
    {{"device", "a kernel or a transfer was running"},
     {"host", "the host had enqueued nothing"},
     {"build", "the driver was compiling"},
     {"user_event", "a user event was not yet set"},
     {"dependency", "another device's work had not ended"},
     {"launch", "a command was ready, and the driver was starting it"},
     {"unknown", "untimed work may have run, or a ready command waited over 10ms"},
     {"unrecorded", "recording was paused"}}};

bool is_on(const Process& process, const Command& command, Index device) {
  return device == kNone || process.queues[command.queue].device == device;
}

std::vector<Index> timed_work_by_start(const Process& process, const Dependencies& dependencies) {
  std::vector<Index> commands;
  if (process.is_sampled()) return commands;
  commands.reserve(process.commands.size());
  std::ranges::copy_if(dependencies.order(), std::back_inserter(commands),
                       [&](Index index) { return is_timed_work(process.commands[index]); });
  const auto start = [&](Index index) { return process.commands[index].start; };
  if (!std::ranges::is_sorted(commands, {}, start)) std::ranges::stable_sort(commands, {}, start);
  return commands;
}

/// Work without times may have kept the device busy at any moment at which it could have run.
Cover untimed_work(const Account& account, Index device) {
  const Process& process = account.process;
  if (process.is_sampled())
    return Cover({{account.run.whole_phase(kWarmUp).begin, account.run.whole_phase(kSteady).end}});
  std::vector<Interval> untimed;
  for (Index index = 0; index < process.commands.size(); ++index) {
    const Command& command = process.commands[index];
    if (command.timed() || !is_work(command) || !is_on(process, command, device)) continue;
    const bool was_seen_over =
        command.timing != timeline::Timing::unfinished && command.timing != timeline::Timing::no_event;
    untimed.push_back({std::max(process.calls[command.call].begin, account.dependencies.blocker_of(index).until),
                       was_seen_over ? command.over_by : Blocker::kNever});
  }
  return Cover(std::move(untimed));
}

class GapJudge {
 public:
  GapJudge(const Account& account, Index device)
      : account_(account), pauses_(cover_of(account.process.pauses)), untimed_(untimed_work(account, device)) {}

  void judge(Gap& gap) const {
    gap.pieces.clear();
    pauses_.split(gap, [&](const Interval& stretch, bool is_paused) {
      if (is_paused) return add(gap, stretch, kUnrecorded);
      untimed_.split(stretch, [&](const Interval& piece, bool is_untimed) {
        is_untimed ? add(gap, piece, kUnknown) : judge_idle(gap, piece);
      });
    });
  }

 private:
  static void add(Gap& gap, const Interval& piece, Cause cause) {
    if (piece.length() > 0) gap.pieces.push_back({piece, cause});
  }
  static Cause cause_of(const Blocker& blocker) { return blocker.user_event != kNone ? kUserEvent : kDependency; }

  /// The command that ends a gap was first not enqueued, then blocked, and then ready.
  void judge_idle(Gap& gap, const Interval& piece) const {
    if (gap.after == kNone) return judge_host(gap, piece, kNone);
    const timeline::Call& enqueue = account_.process.calls[account_.process.commands[gap.after].call];
    const Blocker& blocker = account_.dependencies.blocker_of(gap.after);
    const Nanoseconds enqueued = std::clamp(enqueue.begin, gap.begin, gap.end);
    const Nanoseconds ready = std::clamp(blocker.until, enqueued, gap.end);
    judge_host(gap, piece.within({gap.begin, enqueued}), enqueue.thread);
    add(gap, piece.within({enqueued, ready}), cause_of(blocker));
    const Interval delay = gap.end - ready > kLongestLaunch ? account_.compiling.delay_of(gap.after) : Interval();
    const Nanoseconds compiled_from = delay.length() > 0 ? std::max(delay.begin, ready) : gap.end;
    add(gap, piece.within({ready, compiled_from}), compiled_from - ready <= kLongestLaunch ? kLaunch : kUnknown);
    add(gap, piece.within({compiled_from, gap.end}), kBuild);
  }

  void judge_host(Gap& gap, const Interval& stretch, Index thread) const {
    if (stretch.length() == 0) return;
    account_.compiling.in_calls.split(stretch, [&](const Interval& part, bool is_build) {
      is_build ? add(gap, part, kBuild) : judge_thread(gap, part, thread);
    });
  }

  /// The thread may itself have been waiting, for another device or a user event.
  void judge_thread(Gap& gap, Interval rest, Index thread) const {
    const std::span<const HostWait> waits = account_.dependencies.waits_of(thread);
    auto wait = std::ranges::upper_bound(waits, rest.begin, {}, &HostWait::end);
    for (; wait != waits.end() && wait->begin < rest.end; ++wait) {
      const Interval blocked = rest.within({wait->begin, std::min(wait->blocker.until, wait->end)});
      if (blocked.length() == 0 || wait->call == kNone) continue;
      add(gap, {rest.begin, blocked.begin}, kHost);
      add(gap, blocked, cause_of(wait->blocker));
      rest.begin = blocked.end;
    }
    add(gap, rest, kHost);
  }

  const Account& account_;
  Cover pauses_;
  Cover untimed_;
};

void add_gap(CauseTimes& times, const Gap& gap, const Interval& within) {
  for (const Gap::Piece& piece : gap.pieces) times[piece.cause] += piece.within(within).length();
}

void give_rest_to_device(CauseTimes& times, Nanoseconds whole) {
  times[kDevice] = whole - std::accumulate(times.begin(), times.end(), Nanoseconds{0});
}

}  // namespace

std::string_view name_of(Cause cause) { return kCauses.at(cause).first; }
std::string_view meaning_of(Cause cause) { return kCauses.at(cause).second; }

Account::Account(const ProcessRun& process_run)
    : run(process_run),
      process(run.process),
      dependencies(process),
      by_start(timed_work_by_start(process, dependencies)),
      compiling(process, dependencies, by_start) {
  for_each_gap(kNone, [&](const Gap& gap) {
    for (int phase = run.phase_at(gap.begin); phase <= run.phase_at(gap.end); ++phase)
      add_gap(times_[phase], gap, run.phase(static_cast<Phase>(phase)));
  });
  for (const Phase phase : {kSetup, kWarmUp, kSteady, kTeardown})
    give_rest_to_device(times_[phase], run.phase(phase).length());
}

std::optional<DeviceTime> Account::device_time(Index device) const {
  Interval span{Blocker::kNever, std::numeric_limits<Nanoseconds>::min()};
  for (const Command& command : process.commands) {
    if (!is_on(process, command, device) || !is_work(command)) continue;
    span.begin = std::min(span.begin, process.calls[command.call].begin);
    if (command.timed()) span.end = std::max(span.end, command.end);
  }
  if (by_start.empty() || span.end < span.begin) return std::nullopt;
  if (process.slice.follows_commands) span.begin = timeline::kEarliest;
  if (process.slice.precedes_commands) span.end = timeline::kLatest;
  span = span.within(run.window());
  DeviceTime time{span.length()};
  for_each_gap(device, [&](const Gap& gap) { add_gap(time.causes, gap, span); });
  give_rest_to_device(time.causes, time.span);
  return time;
}

void Account::for_each_gap(Index device, const std::function<void(const Gap&)>& visit) const {
  const GapJudge judge(*this, device);
  const Interval life{run.whole_phase(kSetup).begin, run.whole_phase(kTeardown).end};
  Gap gap{{life.begin}};
  const auto close = [&](Nanoseconds end, Index after) {
    gap.end = end;
    gap.after = after;
    if (gap.length() == 0) return;
    judge.judge(gap);
    visit(gap);
  };
  for (const Index index : by_start) {
    const Command& command = process.commands[index];
    if (!is_on(process, command, device)) continue;
    close(command.start, index);
    if (std::max(command.start, command.end) < gap.begin) continue;
    gap.begin = std::max(command.start, command.end);
    gap.before = index;
  }
  close(life.end, kNone);
}

}  // namespace kernlap::analysis
