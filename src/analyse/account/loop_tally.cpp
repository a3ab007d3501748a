#include "analyse/account/loop_tally.hpp"

#include <cmath>

namespace kernlap::analysis {

void LoopTally::add(const ProcessRun& part) {
  const timeline::Process& process = part.process;
  wall_ = add_saturating(wall_, part.window().length());
  for (const Phase phase : {kSetup, kWarmUp, kSteady, kTeardown})
    phases_.at(phase) = add_saturating(phases_.at(phase), part.phase(phase).length());
  const std::span<const Interval> own = part.iterations();
  if (own.empty()) return;

  const Iterations& found = part.all_iterations();
  const auto [entry, is_new] = loops_.try_emplace(part.number);
  Loop& loop = entry->second;
  if (is_new) loop.process = process.label();
  if (is_new && !process.slice.follows_commands) {
    loop.warm_up = part.whole_phase(kWarmUp).length();
    loop.warm_up_commands = part.warm_up_commands();
    loop.slow_starts = own.data() == found.steady.data() ? found.slow_starts : 0;
  }
  if (own.size() > loop.most_in_a_slice)
    std::tie(loop.most_in_a_slice, loop.scope, loop.commands) = std::tuple(own.size(), found.scope, found.commands);
  loop.is_on_gpu &= part.is_on_gpu();
  const bool is_streamed = process.slice.is_streamed;
  for (const Interval& iteration : own) loop.latencies.add(iteration.length(), is_streamed);
  const std::span<const Interval> joined = part.iterations_with_previous();
  for (std::size_t index = 1; index < joined.size(); ++index)
    loop.pauses.add(Interval{joined[index - 1].end, joined[index].begin}.length(), is_streamed);
  for (const Nanoseconds period : periods_of(process, joined)) loop.periods.add(period, loop.is_on_gpu, is_streamed);
}

Table LoopTally::phase_table() const {
  Table table{{{"phase", "phase"}, {"total_ns", "total", Unit::nanoseconds}}};
  for (const Phase phase : {kSetup, kWarmUp, kSteady, kTeardown})
    table.rows.push_back({std::string(name_of(phase)), length_of(phase)});
  return table;
}

Table LoopTally::iteration_table() {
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
  for (auto& [number, loop] : loops_) {
    const Cell period = loop.periods.count() > 0
                            ? Cell(static_cast<std::int64_t>(std::llround(loop.periods.typical(loop.is_on_gpu).mean)))
                            : Cell();
    table.rows.push_back({loop.process, loop.scope.empty() ? Cell() : Cell(loop.scope), loop.latencies.count(),
                          static_cast<std::int64_t>(loop.commands), period, loop.warm_up ? Cell(*loop.warm_up) : Cell(),
                          loop.warm_up ? Cell(static_cast<std::int64_t>(loop.warm_up_commands)) : Cell(),
                          loop.latencies.median(), loop.latencies.shortest(), loop.latencies.longest(),
                          loop.pauses.empty() ? Cell() : Cell(loop.pauses.median())});
  }
  return table;
}

}  // namespace kernlap::analysis
