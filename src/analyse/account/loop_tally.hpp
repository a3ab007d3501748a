// The phases and iterations of a run, summed over its batches.
#pragma once

#include <map>

#include "analyse/account/run.hpp"
#include "analyse/table/typical.hpp"

namespace kernlap::analysis {

class LoopTally {
 public:
  /// One process's steady iterations.
  struct Loop {
    std::string process;
    std::string scope;
    std::size_t commands = 0;  ///< In a typical one, of the slice with the most.
    std::size_t most_in_a_slice = 0;
    std::size_t slow_starts = 0;         ///< As in Iterations, if the selection has the first steady one.
    std::optional<Nanoseconds> warm_up;  ///< Empty if that part of the trace was not read, or is gone.
    std::size_t warm_up_commands = 0;
    bool is_on_gpu = true;
    Durations latencies;
    Durations pauses;  ///< From one's end to the next one's beginning.
    Series periods;
  };

  void add(const ProcessRun& part);

  Nanoseconds length_of(Phase phase) const { return phases_.at(phase); }
  Nanoseconds wall() const { return wall_; }
  /// By the processes' numbers. Only those that have iterations.
  std::map<timeline::Index, Loop>& loops() { return loops_; }

  /// phase, total_ns.
  Table phase_table() const;
  /// A row for each loop.
  Table iteration_table();

 private:
  std::array<Nanoseconds, kPhaseCount> phases_{};
  Nanoseconds wall_ = 0;
  std::map<timeline::Index, Loop> loops_;
};

}  // namespace kernlap::analysis
