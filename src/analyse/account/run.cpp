#include "analyse/account/run.hpp"

#include <fmt/format.h>

#include "analyse/account/dependencies.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::analysis {

using timeline::Command;
using timeline::Index;
using timeline::Process;

std::string_view name_of(Phase phase) {
  constexpr std::array<std::string_view, kPhaseCount> kNames{"setup", "warm-up", "steady", "teardown"};
  return kNames.at(phase);
}

Interval Selection::times_within(Nanoseconds end) const {
  const auto placed = [&](Nanoseconds time) { return time < 0 ? end + time : time; };
  const Interval times{from ? placed(*from) : std::numeric_limits<Nanoseconds>::min(),
                       to ? placed(*to) : Blocker::kNever};
  if (times.begin > end) throw Error(fmt::format("--from is after the trace's end, at {}.", format_duration(end)));
  if (times.end < 0) throw Error(fmt::format("--to is before the beginning of this {} trace.", format_duration(end)));
  if (times.begin > times.end) throw Error("--from is later than --to. Swap them.");
  return times;
}

void Selection::refuse_as_empty() const {
  if (!phase) throw Error("the window from --from to --to is empty.");
  throw Error(
      fmt::format("the window is empty: this trace has no {} phase{}. `kernlap report` gives each phase's length.",
                  name_of(*phase), from || to ? " between --from and --to" : ""));
}

ProcessRun::ProcessRun(const Process& recorded, const Interval& times, std::optional<Phase> phase, Index position)
    : process(recorded), number(process.number != timeline::kNone ? process.number : position) {
  const timeline::Slice& slice = process.slice;
  std::vector<Index> order = enqueue_order(process);
  std::erase_if(order, [&](Index index) { return !is_work(process.commands[index]); });
  iterations_ = find_iterations(process, order);
  const std::vector<Interval>& steady = iterations_.steady;

  const auto enqueued = [&](Index index) { return process.calls[process.commands[index].call].begin; };
  const Nanoseconds first = slice.follows_commands ? process.begin
                            : order.empty()        ? process.end
                                                   : enqueued(order.front());
  const bool has_warm_up = !steady.empty() && !slice.follows_commands;
  Nanoseconds steady_begin = !has_warm_up ? first : std::max(first, steady.front().begin);
  Nanoseconds last = slice.precedes_commands ? std::max(first, process.end) : first;
  // A slice in the middle of the run is all steady.
  if (slice.follows_commands && slice.precedes_commands) order.clear();
  for (const Index index : order) {
    const Command& command = process.commands[index];
    last = std::max(last, end_of(process, command));
    if (!has_warm_up || enqueued(index) >= steady.front().begin) continue;
    ++warm_up_commands_;
    // The host may run ahead, and the device is then still warming up.
    if (command.timed() && !process.is_sampled())
      steady_begin = std::max(steady_begin, std::min(command.end, steady.front().end));
  }
  for (const Interval& iteration : steady) last = std::max(last, iteration.end);
  bounds_ = {std::min(process.begin, first), first, std::min(steady_begin, last), last, std::max(process.end, last)};

  asked_ = times;
  // The last record is at the very end of the teardown.
  if (phase) asked_ = times.within({bounds_[*phase], *phase == kTeardown ? Blocker::kNever : bounds_[*phase + 1]});
  is_all_ = asked_.begin == timeline::kEarliest && asked_.end == timeline::kLatest;
  selected_ = asked_.within({slice.begin, slice.end});
  const auto ends_within = [&](const Interval& iteration) {
    return slice.holds(slice.is_live ? iteration.end - 1 : iteration.begin) && asked_.holds(iteration.end - 1);
  };
  first_ = std::ranges::find_if(steady, ends_within) - steady.begin();
  for (std::size_t index = first_; index < steady.size(); ++index)
    count_ = ends_within(steady[index]) ? index + 1 - first_ : count_;
}

std::span<const Interval> ProcessRun::iterations_with_previous() const {
  const bool has_previous = count_ > 0 && first_ > 0 && iterations_.steady[first_ - 1].begin < process.slice.begin &&
                            asked_.holds(iterations_.steady[first_ - 1].end - 1);
  return has_previous ? std::span(iterations_.steady).subspan(first_ - 1, count_ + 1) : iterations();
}

std::int64_t ProcessRun::count_calls() const {
  if (is_all_ && process.census) return process.census->own_calls;
  return std::ranges::count_if(process.calls, [&](const timeline::Call& call) { return holds(call.begin); });
}

Phase ProcessRun::phase_at(Nanoseconds time) const {
  return time < bounds_[kWarmUp]     ? kSetup
         : time < bounds_[kSteady]   ? kWarmUp
         : time < bounds_[kTeardown] ? kSteady
                                     : kTeardown;
}

Nanoseconds ProcessRun::time_of(const Command& command) const {
  const Nanoseconds time = command.timed() && !process.is_sampled() ? command.start : process.calls[command.call].begin;
  return is_work(command) ? std::max(std::min(time, bounds_[kTeardown] - 1), bounds_[kWarmUp]) : time;
}

bool ProcessRun::is_on_gpu() const {
  if (std::ranges::all_of(process.devices, &timeline::Device::is_gpu)) return true;
  return std::ranges::all_of(process.commands,
                             [&](const Command& command) { return process.device_of(command).is_gpu; });
}

Run::Run(const timeline::Timeline& recorded, const Selection& asked) : timeline(recorded), selection(asked) {
  const Interval times = selection.times_within(timeline.end());
  processes.reserve(timeline.processes.size());
  for (const Process& process : timeline.processes)
    processes.emplace_back(process, times, selection.phase, static_cast<Index>(processes.size()));
  if (!selection.is_whole() && !selection.may_be_empty && !timeline.is_streamed() && wall() == 0)
    selection.refuse_as_empty();
}

Nanoseconds Run::wall() const {
  Nanoseconds total = 0;
  for (const ProcessRun& part : processes) total = add_saturating(total, part.window().length());
  return total;
}

Nanoseconds Run::length_of(Phase phase) const {
  Nanoseconds total = 0;
  for (const ProcessRun& part : processes) total = add_saturating(total, part.phase(phase).length());
  return total;
}

}  // namespace kernlap::analysis
