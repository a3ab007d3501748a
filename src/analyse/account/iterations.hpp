// The repeating unit of a run.
#pragma once

#include "analyse/account/cover.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

struct Iterations {
  std::string scope;         ///< The path of the scope that repeats. Empty if they were found in the commands.
  std::size_t commands = 0;  ///< In a typical one.
  /// In order, each from its first enqueue, or its scope's beginning, until its last command has ended. Empty if
  /// nothing repeats.
  std::vector<Interval> steady;
  std::size_t slow_starts = 0;  ///< How many came just before those, and were left out for their slowness alone.
};

/// `order` is the commands that do work, as they were enqueued.
Iterations find_iterations(const timeline::Process& process, std::span<const timeline::Index> order);

/// The time from each one's end to the next one's end, leaving out those with a pause in the recording. A host that
/// runs ahead of its device bunches the beginnings together.
std::vector<Nanoseconds> periods_of(const timeline::Process& process, std::span<const Interval> iterations);

/// When a command was over, as far as that is known.
Nanoseconds end_of(const timeline::Process& process, const timeline::Command& command);

}  // namespace kernlap::analysis
