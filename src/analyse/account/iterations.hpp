// The repeating unit of a run.
#pragma once

#include "analyse/table/table.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

struct Iterations {
  /// From its first enqueue, or its scope's beginning, until its last command has ended.
  struct One {
    Nanoseconds begin = 0;
    Nanoseconds end = 0;
  };

  std::string scope;         ///< The path of the scope that repeats. Empty if they were found in the commands.
  std::size_t commands = 0;  ///< In a typical one.
  std::vector<One> steady;   ///< In order. Empty if nothing repeats.
  /// From the first enqueue until the first steady iteration begins.
  Nanoseconds warm_up = 0;
  std::size_t warm_up_commands = 0;

  /// The median time from one's end to the next one's beginning.
  std::optional<Nanoseconds> pause() const;
  /// Whether something that began at `time` belongs to the warm-up.
  bool is_warm_up(Nanoseconds time) const { return !steady.empty() && time < steady.front().begin; }
};

Iterations find_iterations(const timeline::Process& process);

/// A row for each process that has any, with the latency of the steady ones.
Table iteration_table(const timeline::Timeline& timeline, std::span<const Iterations> iterations);

}  // namespace kernlap::analysis
