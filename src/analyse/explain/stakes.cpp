#include "analyse/explain/stakes.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <unordered_map>

#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using trace::Work;

constexpr std::int64_t kFewestRepeats = 3;

/// At most this many. Without a local size the driver chooses, and cannot make more groups than work-items.
double work_groups(const timeline::Launch& launch) {
  double groups = 1;
  for (std::size_t axis = 0; axis < launch.global_size.size(); ++axis) {
    const std::uint64_t local =
        axis < launch.local_size.size() ? std::max<std::uint64_t>(launch.local_size[axis], 1) : 1;
    groups *= std::ceil(static_cast<double>(launch.global_size[axis]) / static_cast<double>(local));
  }
  return groups;
}

}  // namespace

void Stake::add(Nanoseconds more, bool is_warm_up, std::string_view name) {
  if (more <= 0) return;
  time += more;
  in_warm_up += is_warm_up ? more : 0;
  ++count;
  if (name.empty()) return;
  auto entry = by_name.find(name);
  (entry != by_name.end() ? entry->second : by_name[std::string(name)]) += more;
}

StakeGatherer::StakeGatherer(const Process& process, const Dependencies& dependencies, const Iterations& iterations,
                             Stakes& stakes)
    : process_(process),
      dependencies_(dependencies),
      stakes_(stakes),
      has_iterations_(!iterations.steady.empty()),
      has_been_launched_(process.launches.size()),
      threads_(process.threads.size()) {
  const auto first =
      std::ranges::find(dependencies.order(), Work::kernel, [&](Index index) { return process.commands[index].work; });
  if (!dependencies.order().empty())
    first_kernel_ =
        process
            .calls[process.commands[first != dependencies.order().end() ? *first : dependencies.order().front()].call]
            .begin;
  steady_from_ = has_iterations_ ? iterations.steady.front().begin : dependencies.order().empty() ? 0 : first_kernel_;

  Index index = 0;
  for (const timeline::Call& call : process.calls) threads_[call.thread].calls.push_back(index++);
  std::vector<Interval> collections;
  collections.reserve(process.collections.size());
  for (const timeline::Collection& collection : process.collections)
    collections.push_back({collection.begin, collection.end});
  collections_ = Cover(std::move(collections));
  gather_builds();
  gather_allocations();
  gather_loops();
}

/// Those of a source that was built before, or in the steady state.
void StakeGatherer::gather_builds() {
  std::vector<timeline::Build> builds = process_.builds;
  std::ranges::sort(builds, {}, &timeline::Build::begin);
  std::set<std::tuple<std::uint64_t, Index, std::string>> seen;
  std::vector<Interval> in_loop;
  for (const timeline::Build& build : builds) {
    const bool is_repeat =
        !seen.emplace(build.source_hash, build.function, build.options).second && build.source_hash != 0;
    if (!build.duration || !(is_repeat || (has_iterations_ && !is_warm_up(build.begin)))) continue;
    in_loop.push_back({build.begin, build.begin + *build.duration});
    if (is_repeat)
      stakes_.repeated_builds.add(*build.duration, false, fmt::format("program {:08x}", build.source_hash >> 32));
  }
  loop_builds_ = Cover(std::move(in_loop));
}

void StakeGatherer::gather_allocations() {
  const auto is_late = [&](const timeline::Allocation& allocation) {
    return allocation.created && !is_warm_up(*allocation.created);
  };
  std::unordered_map<std::uint64_t, std::int64_t> count_of_size;
  for (const timeline::Allocation& allocation : process_.allocations)
    count_of_size[allocation.bytes] += is_late(allocation) ? 1 : 0;
  for (const timeline::Allocation& allocation : process_.allocations) {
    // One that the loop repeats counts in the warm-up too, which it may well have caused.
    if (count_of_size[allocation.bytes] < kFewestRepeats && !(has_iterations_ && is_late(allocation))) continue;
    for (const auto& time : {allocation.created, allocation.released}) {
      if (time) loop_allocations_.push_back(*time);
    }
  }
  std::ranges::sort(loop_allocations_);
}

/// A loop could end as soon as its workers' mean, and ends with their slowest.
void StakeGatherer::gather_loops() {
  std::unordered_map<trace::Id, std::map<Index, Nanoseconds>> worker_times;
  for (const timeline::Task& task : process_.tasks) {
    if (task.is_piece) worker_times[task.id][task.thread] += task.end - task.begin;
  }
  std::vector<Interval> unbalanced;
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
    stakes_.unbalanced_loops.add(excess, is_warm_up(task.begin),
                                 process_.path_of(task.scope, process_.labels[task.name].name));
    unbalanced.push_back({task.begin, task.end});
  }
  unbalanced_ = Cover(std::move(unbalanced));
}

void StakeGatherer::add_device(const DeviceTime& device) {
  whole_ += device.busy;
  commands_left_ = device.commands;
  for (ThreadCalls& thread : threads_) thread.cursor = 0;
  gather_transfers(device);
  gather_small_launches(device);
}

void StakeGatherer::gather_transfers(const DeviceTime& device) {
  std::map<std::tuple<Work, std::uint32_t, std::uint64_t>, std::vector<Index>> alike;
  for (const Index index : device.commands) {
    const Command& command = process_.commands[index];
    if (command.work == Work::read || command.work == Work::write)
      alike[{command.work, command.route, command.bytes}].push_back(index);
  }
  for (const auto& [key, commands] : alike) {
    if (std::ssize(commands) < kFewestRepeats) continue;
    const Command& first = process_.commands[commands.front()];
    const std::string name =
        fmt::format("{} of {}", process_.name_of(first), format_bytes(static_cast<double>(first.bytes)));
    for (const Index index : std::span(commands).subspan(1)) {
      const Command& command = process_.commands[index];
      // A small copy takes a fixed time, which is not that of moving its bytes.
      constexpr std::uint64_t kSmall = 64 << 10;
      (command.bytes < kSmall && command.blocking ? stakes_.blocking_transfers : stakes_.repeated_transfers)
          .add(command.duration, is_warm_up(command.start), name);
    }
  }
}

/// Kernels that leave at least half of the compute units without a work-group, with nothing else running.
void StakeGatherer::gather_small_launches(const DeviceTime& device) {
  constexpr Nanoseconds kLongerThanALaunch = 50'000;
  Nanoseconds busy_until = device.span.begin;
  for (auto index = device.commands.begin(); index != device.commands.end(); ++index) {
    const Command& command = process_.commands[*index];
    const bool is_alone = command.start >= busy_until &&
                          (index + 1 == device.commands.end() || process_.commands[index[1]].start >= command.end);
    busy_until = std::max(busy_until, command.end);
    if (!is_alone || command.launch == kNone || command.duration < kLongerThanALaunch) continue;
    const auto units = static_cast<double>(process_.device_of(command).compute_units);
    const double groups = work_groups(process_.launches[command.launch]);
    if (2 * groups > units) continue;
    stakes_.few_groups.add(static_cast<Nanoseconds>(static_cast<double>(command.duration) * (1 - groups / units)),
                           is_warm_up(command.start),
                           fmt::format("{} with {} for {:.0f} compute units", process_.name_of(command),
                                       counted(static_cast<std::uint64_t>(groups), "work-group"), units));
  }
}

/// For intervals in ascending order.
Nanoseconds StakeGatherer::time_in_calls(Index thread, const Interval& interval) {
  auto& [calls, cursor, own_work] = threads_[thread];
  while (cursor < calls.size() && process_.calls[calls[cursor]].end <= interval.begin) ++cursor;
  Nanoseconds total = 0;
  for (std::size_t at = cursor; at < calls.size() && process_.calls[calls[at]].begin < interval.end; ++at)
    total += interval.within({process_.calls[calls[at]].begin, process_.calls[calls[at]].end}).length();
  return std::min(total, interval.length());
}

/// The part of a gap's host time that the program spent in its own code.
Nanoseconds StakeGatherer::own_time(const Gap& gap, Index thread) {
  constexpr Nanoseconds kWorthNaming = 20'000;
  Nanoseconds total = 0;
  for (const Interval& part : gap.host) {
    total += std::max<Nanoseconds>(part.length() - time_in_calls(thread, part) - collections_.overlap(part), 0);
    if (part.length() >= kWorthNaming) threads_[thread].own_work.push_back(part);
  }
  return total;
}

std::int64_t StakeGatherer::kernels_since_last_asked(Index before) {
  std::int64_t kernels = 0;
  for (; !commands_left_.empty() && commands_left_.front() != before; commands_left_ = commands_left_.subspan(1))
    kernels += process_.commands[commands_left_.front()].work == Work::kernel ? 1 : 0;
  return kernels;
}

Stake& StakeGatherer::stake_for_driver_time(const Gap& gap, Index thread) {
  const std::span<const HostWait> waits = dependencies_.waits_of(thread);
  const auto wait = std::ranges::lower_bound(waits, gap.begin, {}, &HostWait::end);
  const bool has_waited = wait != waits.end() && wait->end <= gap.end;
  const std::int64_t kernels = has_waited ? kernels_since_last_asked(gap.after) : 0;
  if (const auto time = std::ranges::lower_bound(loop_allocations_, gap.begin);
      time != loop_allocations_.end() && *time <= gap.end)
    return stakes_.allocations;
  if (process_.commands[gap.after].blocking || process_.commands[gap.before].blocking)
    return stakes_.blocking_transfers;
  return !has_waited ? stakes_.launches : kernels <= 1 ? stakes_.wait_after_launch : stakes_.frequent_waits;
}

void StakeGatherer::add_gap(const Gap& gap) {
  const Command& after = process_.commands[gap.after];
  const timeline::Call& enqueue = process_.calls[after.call];
  const std::string_view name = process_.name_of(after);
  const bool warm_up = is_warm_up(gap.begin);
  const auto charge = [&](Stake& stake, Nanoseconds time, std::string_view subject) {
    stake.add(time, warm_up, subject);
    whole_ += time;
  };
  charge(stakes_.user_events, gap.causes[kUserEvent], name);
  charge(stakes_.dependencies, gap.causes[kDependency], name);
  // A first launch may include the driver's own preparation.
  const bool is_first = after.launch != kNone && !has_been_launched_[after.launch];
  if (is_first) has_been_launched_[after.launch] = true;
  if (enqueue.begin <= first_kernel_ || gap.before == kNone) return;

  const Nanoseconds own = own_time(gap, enqueue.thread);
  Nanoseconds in_calls = gap.causes[kHost] - own;
  Nanoseconds in_loops = 0;
  for (const Interval& part : gap.host) {
    in_calls -= std::min(in_calls, collections_.overlap(part));
    in_loops += unbalanced_.overlap(part);
  }
  in_loops = std::min(in_loops, own);
  whole_ += in_loops;
  charge(stakes_.host, own - in_loops, {});
  const Command& before = process_.commands[gap.before];
  if ((before.work == Work::read || before.work == Work::map) &&
      (after.work == Work::write || after.work == Work::unmap)) {
    stakes_.round_trips.add(before.duration + after.duration, warm_up);
    stakes_.host_in_round_trips += own - in_loops;
  }

  Stake& stake = stake_for_driver_time(gap, enqueue.thread);
  if (loop_builds_.overlap(gap) > 0) {
    charge(stakes_.builds, in_calls + gap.causes[kBuild] + gap.causes[kLaunch] + gap.causes[kUnknown], {});
  } else if (&stake == &stakes_.allocations) {
    charge(stake, in_calls + gap.causes[kLaunch], {});  // Some drivers allocate at a buffer's first use.
  } else if (!is_first) {
    charge(stake, in_calls + gap.causes[kLaunch], &stake == &stakes_.blocking_transfers ? "" : name);
  }
}

void StakeGatherer::finish() {
  std::vector<Cover> own_work;
  Nanoseconds total = 0;
  for (ThreadCalls& thread : threads_) {
    for (const Interval& part : thread.own_work) total += part.length();
    own_work.emplace_back(std::move(thread.own_work));
  }
  std::map<std::pair<Index, Index>, Nanoseconds> held;  // By scope, and by a task's name.
  for (const timeline::Span& span : process_.spans)
    held[{span.label, kNone}] += own_work[span.thread].overlap({span.begin, span.end});
  std::vector<Interval> tasks;
  for (const timeline::Task& task : process_.tasks) {
    if (task.is_piece) continue;
    held[{task.scope, task.name}] += own_work[task.thread].overlap({task.begin, task.end});
    tasks.push_back({task.begin, task.end});
  }
  std::pair<std::string, Nanoseconds> innermost;
  for (const auto& [place, time] : held) {
    if (2 * time <= total) continue;
    std::string path = process_.path_of(
        place.first, place.second != kNone ? std::string_view(process_.labels[place.second].name) : "");
    if (path.size() > innermost.first.size()) innermost = {std::move(path), time};
  }
  if (!innermost.first.empty()) stakes_.host.by_name[innermost.first] += innermost.second;
  stakes_.whole += std::max(whole_, Cover(std::move(tasks)).overlap({process_.begin, process_.end}));
}

}  // namespace kernlap::analysis
