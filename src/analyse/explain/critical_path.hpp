#pragma once

#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

class Dependencies;

/// Between two steps, the driver was launching a command or waking a thread.
struct PathStep {
  enum class Kind : std::uint8_t { command, task, build, host };

  Nanoseconds start = 0;
  Nanoseconds end = 0;
  timeline::Index index = 0;  ///< Into the process's commands, tasks or builds; for the host's own work, its threads.
  Kind kind{};
};

/// The chain of work, each step held up by the one before, that ends with the process's last command or task.
std::deque<PathStep> critical_path(const timeline::Process& process, const Dependencies& dependencies);

/// Lasts as long as `process`.
std::string_view name_of(const timeline::Process& process, const PathStep& step);
std::string_view name_of(PathStep::Kind kind);

}  // namespace kernlap::analysis
