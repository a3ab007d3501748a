#include "analyse/explain/idle_evidence.hpp"

#include <unordered_map>
#include <utility>

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using trace::Work;

/// How long threads spent in OpenCL calls. It must be asked about intervals in ascending order.
class TimeInCalls {
 public:
  struct Times {
    Nanoseconds all = 0;
    Nanoseconds allocating = 0;
  };

  explicit TimeInCalls(const Process& process) : process_(process), cursors_(process.threads.size()) {
    for (const std::string& function : process.functions) is_allocating_.push_back(allocates(function));
  }

  Times of(Index thread, const Interval& interval) {
    // Each thread's calls are in order, although other threads' lie between them.
    std::size_t& cursor = cursors_[thread];
    const std::vector<timeline::Call>& calls = process_.calls;
    Times times;
    for (; cursor < calls.size(); ++cursor) {
      if (calls[cursor].thread != thread) continue;
      const Nanoseconds time =
          std::min(interval.within({calls[cursor].begin, calls[cursor].end}).length(), interval.length() - times.all);
      times.all += time;
      times.allocating += is_allocating_[calls[cursor].function] ? time : 0;
      if (calls[cursor].end > interval.end) break;
    }
    return times;
  }

 private:
  const Process& process_;
  std::vector<std::size_t> cursors_;
  std::vector<bool> is_allocating_;
};

class IdleGatherer {
 public:
  IdleGatherer(const Account& account, Phase phase, IdleEvidence& evidence)
      : account_(account),
        process_(account.process),
        window_(account.run.phase(phase)),
        is_steady_(phase == kSteady),
        evidence_(evidence),
        in_calls_(process_),
        collections_(cover_of(process_.collections)),
        commands_left_(account.by_start),
        own_work_(process_.threads.size()) {
    places_.habits.resize(account.dependencies.waits().size());
  }

  IdlePlaces run() && {
    gather_loops();
    account_.for_each_gap(kNone, [&](const Gap& gap) {
      if (gap.after != kNone && gap.within(window_).length() > 0) add_gap(gap);
    });
    for (Index device = 0; process_.devices.size() > 1 && device < process_.devices.size(); ++device) {
      account_.for_each_gap(device, [&](const Gap& gap) {
        for (const Gap::Piece& piece : gap.pieces) {
          if (piece.cause == kDependency)
            evidence_.dependencies.add(piece.within(window_), name_after(gap), site_after(gap));
        }
      });
    }
    add_host_work();
    return std::move(places_);
  }

 private:
  std::string_view name_after(const Gap& gap) const { return process_.name_of(process_.commands[gap.after]); }
  const timeline::Frame* site_after(const Gap& gap) const { return process_.site_of(process_.commands[gap.after]); }

  /// A loop could end as soon as its workers' mean, and ends with their slowest.
  void gather_loops() {
    std::unordered_map<trace::Id, std::map<Index, Nanoseconds>> worker_times;
    for (const timeline::Task& task : process_.tasks) {
      if (task.is_piece) worker_times[task.id][task.thread] += task.end - task.begin;
    }
    std::vector<Interval> loops;
    std::vector<Interval> excesses;
    for (const timeline::Task& task : process_.tasks) {
      const auto workers = worker_times.find(task.id);
      if (task.is_piece || workers == worker_times.end()) continue;
      Nanoseconds slowest = 0;
      Nanoseconds sum = 0;
      for (const auto& [thread, time] : workers->second) {
        slowest = std::max(slowest, time);
        sum += time;
      }
      const Nanoseconds excess = slowest - sum / std::ssize(workers->second);
      if (excess <= (task.end - task.begin) / 5) continue;
      evidence_.unbalanced_loops.add(excesses.emplace_back(window_.within({task.end - excess, task.end})),
                                     process_.path_of(task.scope, process_.labels[task.name].name));
      loops.push_back({task.begin, task.end});
    }
    places_.excess_of_loops = Cover(std::move(excesses));
    unbalanced_ = Cover(std::move(loops));
  }

  void add_gap(const Gap& gap) {
    const Command& after = process_.commands[gap.after];
    const Index thread = process_.calls[after.call].thread;
    Nanoseconds own = 0;
    Nanoseconds driver = 0;
    Interval longest_own;
    for (const Gap::Piece& whole : gap.pieces) {
      const Interval piece = whole.within(window_);
      if (piece.length() == 0) continue;
      if (whole.cause == kUserEvent) evidence_.user_events.add(piece, name_after(gap), site_after(gap));
      if (whole.cause == kLaunch) driver += piece.length();
      if (whole.cause != kHost) continue;
      const auto [in_calls, allocating] = in_calls_.of(thread, piece);
      driver += in_calls - allocating;  // Allocating has a finding of its own.
      own += std::max<Nanoseconds>(piece.length() - in_calls - collections_.overlap(piece) - unbalanced_.overlap(piece),
                                   0);
      if (piece.length() > longest_own.length()) longest_own = piece;
    }
    if (gap.before == kNone) return;

    // Where the program's own work is short, it is part of the price of a wait: without the wait it would overlap the
    // device.
    const auto [of_wait, wait_site] = note_waits(gap, thread);
    if (of_wait != nullptr && own < 4 * driver) driver += std::exchange(own, 0);
    (of_wait != nullptr ? *of_wait : evidence_.launches)
        .add(driver, gap, name_after(gap), wait_site != nullptr ? wait_site : site_after(gap));
    if (own > 0) add_own_work(gap, thread, own, longest_own);
  }

  /// Notes the habit of the thread's waits that ended in the gap, and gives the first one's site. Nulls if none did.
  std::pair<Evidence*, const timeline::Frame*> note_waits(const Gap& gap, Index thread) {
    const std::span<const HostWait> waits = account_.dependencies.waits_of(thread);
    auto wait = std::ranges::lower_bound(waits, gap.begin, {}, &HostWait::end);
    if (wait == waits.end() || wait->end > gap.end || wait->call == kNone) return {};
    const Index stack = process_.stack_of(wait->call);
    std::int64_t kernels = 0;
    for (; !commands_left_.empty() && commands_left_.front() != gap.after; commands_left_ = commands_left_.subspan(1))
      kernels += process_.commands[commands_left_.front()].work == Work::kernel ? 1 : 0;
    const WaitHabit habit = process_.commands[gap.before].blocking ? WaitHabit::blocking_transfer
                            : kernels <= 1                         ? WaitHabit::after_each_launch
                                                                   : WaitHabit::frequent;
    for (; wait != waits.end() && wait->end <= gap.end; ++wait) {
      if (wait->call != kNone) places_.habits[&*wait - account_.dependencies.waits().data()] = habit;
    }
    return {&evidence_.waits[static_cast<std::size_t>(habit)], stack != kNone ? process_.site_of(stack) : nullptr};
  }

  void add_own_work(const Gap& gap, Index thread, Nanoseconds own, const Interval& stretch) {
    constexpr Nanoseconds kWorthNaming = 20'000;
    if (own >= kWorthNaming || process_.has_stacks()) own_work_[thread].push_back(stretch);
    if (own > longest_) {
      rest_.add(std::exchange(longest_, own), std::exchange(places_.one_off, stretch));
    } else {
      rest_.add(own, stretch);
    }
    const Command& before = process_.commands[gap.before];
    const Command& after = process_.commands[gap.after];
    if ((before.work == Work::read || before.work == Work::map) &&
        (after.work == Work::write || after.work == Work::unmap)) {
      evidence_.round_trip_copies += before.duration + after.duration;
      evidence_.host_in_round_trips += stretch.length();
    }
  }

  void add_host_work() {
    // All of a warm-up happens once, so there a stretch stands alone only if it is nearly all.
    const bool is_one_off = longest_ > (is_steady_ ? rest_.time : 9 * rest_.time);
    (is_one_off ? evidence_.one_offs : rest_).add(longest_, places_.one_off);
    if (is_one_off) {
      name_holder(evidence_.one_offs, evidence_.one_off_places, longest_,
                  [&](const Interval& stretch) { return stretch.begin == places_.one_off.begin; });
    } else {
      places_.one_off = {};
    }
    evidence_.host.time += rest_.time;
    evidence_.host.count += rest_.count;
    if (rest_.longest.length() > evidence_.host.longest.length()) evidence_.host.longest = rest_.longest;
    name_holder(evidence_.host, evidence_.host_places, rest_.time,
                [&](const Interval& stretch) { return !is_one_off || stretch.begin != places_.one_off.begin; });
  }

  /// Names the innermost scope or task that holds most of the `wanted` work, and finds its places in the program.
  void name_holder(Evidence& evidence, HostWork& places, Nanoseconds total,
                   const std::function<bool(const Interval&)>& wanted) const {
    std::vector<Cover> work;
    HostProfile profile(process_);
    for (std::vector<Interval> stretches : own_work_) {
      std::erase_if(stretches, std::not_fn(wanted));
      for (std::size_t i = 0; process_.has_stacks() && i < stretches.size(); ++i)
        profile.add(static_cast<Index>(work.size()), stretches[i]);
      work.emplace_back(std::move(stretches));
    }
    places.add(process_, profile);
    std::map<std::pair<Index, Index>, Nanoseconds> held;  // By scope, and by a task's name.
    for (const timeline::Span& span : process_.spans)
      held[{span.label, kNone}] += work[span.thread].overlap({span.begin, span.end});
    for (const timeline::Task& task : process_.tasks) {
      if (!task.is_piece) held[{task.scope, task.name}] += work[task.thread].overlap({task.begin, task.end});
    }
    std::pair<std::string, Nanoseconds> innermost;
    for (const auto& [place, time] : held) {
      if (2 * time <= total) continue;
      std::string path = process_.path_of(
          place.first, place.second != kNone ? std::string_view(process_.labels[place.second].name) : "");
      if (path.size() > innermost.first.size()) innermost = {std::move(path), std::min(time, total)};
    }
    if (!innermost.first.empty()) evidence.by_name[innermost.first] += innermost.second;
  }

  const Account& account_;
  const Process& process_;
  Interval window_;
  bool is_steady_;
  IdleEvidence& evidence_;
  IdlePlaces places_;
  TimeInCalls in_calls_;
  Cover collections_;
  Cover unbalanced_;
  std::span<const Index> commands_left_;
  std::vector<std::vector<Interval>>
      own_work_;             ///< For each thread, the longer stretches in which a device waited for it.
  Nanoseconds longest_ = 0;  ///< Of those, in `places_.one_off`.
  Evidence rest_;
};

}  // namespace

bool allocates(std::string_view function) {
  return function.starts_with("clCreateBuffer") || function.starts_with("clCreateImage") ||
         function == "clCreateSubBuffer" || function == "clReleaseMemObject" || function == "clSVMAlloc" ||
         function == "clSVMFree";
}

IdlePlaces gather_idle_evidence(const Account& account, Phase phase, IdleEvidence& evidence) {
  return IdleGatherer(account, phase, evidence).run();
}

}  // namespace kernlap::analysis
