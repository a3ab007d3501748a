#include "analyse/account/run.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analyse/account/dependencies.hpp"
#include "analyse/table/typical.hpp"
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

Interval Selection::times_in(const timeline::Timeline& timeline) const {
  Nanoseconds end = 0;
  for (const Process& process : timeline.processes) end = std::max(end, process.end);
  const auto placed = [&](Nanoseconds time) { return time < 0 ? end + time : time; };
  const Interval times{from ? placed(*from) : std::numeric_limits<Nanoseconds>::min(),
                       to ? placed(*to) : Blocker::kNever};
  if (times.begin > end) throw Error(fmt::format("--from is after the trace's end, at {}.", format_duration(end)));
  if (times.end < 0) throw Error(fmt::format("--to is before the beginning of this {} trace.", format_duration(end)));
  if (times.begin > times.end) throw Error("--from is later than --to. Swap them.");
  return times;
}

ProcessRun::ProcessRun(const Process& recorded, const Interval& times, std::optional<Phase> phase) : process(recorded) {
  std::vector<Index> order = enqueue_order(process);
  std::erase_if(order, [&](Index index) { return !is_work(process.commands[index]); });
  iterations_ = find_iterations(process, order);
  const std::vector<Interval>& steady = iterations_.steady;

  const auto enqueued = [&](Index index) { return process.calls[process.commands[index].call].begin; };
  const Nanoseconds first = order.empty() ? process.end : enqueued(order.front());
  Nanoseconds steady_begin = steady.empty() ? first : std::max(first, steady.front().begin);
  Nanoseconds last = first;
  for (const Index index : order) {
    const Command& command = process.commands[index];
    last = std::max(last, end_of(process, command));
    if (steady.empty() || enqueued(index) >= steady.front().begin) continue;
    ++warm_up_commands_;
    // The host may run ahead, and the device is then still warming up.
    if (command.timed() && !process.is_sampled())
      steady_begin = std::max(steady_begin, std::min(command.end, steady.front().end));
  }
  for (const Interval& iteration : steady) last = std::max(last, iteration.end);
  bounds_ = {std::min(process.begin, first), first, std::min(steady_begin, last), last, std::max(process.end, last)};

  selected_ = times;
  // The last record is at the very end of the teardown.
  if (phase) selected_ = times.within({bounds_[*phase], *phase == kTeardown ? Blocker::kNever : bounds_[*phase + 1]});
  const auto ends_within = [&](const Interval& iteration) { return holds(iteration.end - 1); };
  first_ = std::ranges::find_if(steady, ends_within) - steady.begin();
  for (std::size_t index = first_; index < steady.size(); ++index)
    count_ = ends_within(steady[index]) ? index + 1 - first_ : count_;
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
  return std::ranges::all_of(process.commands,
                             [&](const Command& command) { return process.device_of(command).is_gpu; });
}

Run::Run(const timeline::Timeline& recorded, const Selection& asked) : timeline(recorded), selection(asked) {
  const Interval times = selection.times_in(timeline);
  processes.reserve(timeline.processes.size());
  for (const Process& process : timeline.processes) processes.emplace_back(process, times, selection.phase);
  if (selection.is_whole() || wall() > 0) return;
  if (!selection.phase) throw Error("the window from --from to --to is empty.");
  throw Error(
      fmt::format("the window is empty: this trace has no {} phase{}. `kernlap report` gives each phase's length.",
                  name_of(*selection.phase), selection.from || selection.to ? " between --from and --to" : ""));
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

Table Run::phase_table() const {
  Table table{{{"phase", "phase"}, {"total_ns", "total", Unit::nanoseconds}}};
  for (const Phase phase : {kSetup, kWarmUp, kSteady, kTeardown})
    table.rows.push_back({std::string(name_of(phase)), length_of(phase)});
  return table;
}

Table Run::iteration_table() const {
  Table table{{{"process", "process"},
               {"scope", "scope"},
               {"count", "count", Unit::count},
               {"commands", "commands", Unit::count},
               {"period_ns", "period", Unit::nanoseconds},
               {"warm_up_ns", "warm-up", Unit::nanoseconds},
               {"warm_up_commands", "", Unit::count},
               {"median_ns", "latency", Unit::nanoseconds},
               {"min_ns", "min", Unit::nanoseconds},
               {"max_ns", "max", Unit::nanoseconds},
               {"pause_ns", "pause", Unit::nanoseconds}}};
  for (const ProcessRun& part : processes) {
    const std::span<const Interval> shown = part.iterations();
    if (shown.empty()) continue;
    std::vector<Nanoseconds> latencies(shown.size());
    std::ranges::transform(shown, latencies.begin(), &Interval::length);
    const std::vector<Nanoseconds> periods = periods_of(part.process, shown);
    const std::optional<Nanoseconds> pause = pause_between(shown);
    const Iterations& found = part.all_iterations();
    table.rows.push_back(
        {part.process.label(), found.scope.empty() ? Cell() : Cell(found.scope), std::ssize(shown),
         static_cast<std::int64_t>(found.commands),
         periods.empty() ? Cell()
                         : Cell(static_cast<std::int64_t>(std::llround(typical_of(periods, part.is_on_gpu()).mean))),
         part.whole_phase(kWarmUp).length(), static_cast<std::int64_t>(part.warm_up_commands()), median(latencies),
         std::ranges::min(latencies), std::ranges::max(latencies), pause ? Cell(*pause) : Cell()});
  }
  return table;
}

}  // namespace kernlap::analysis
