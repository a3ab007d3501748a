#pragma once

#include "analyse/account/account.hpp"

namespace kernlap::analysis {

/// Between two steps, the driver was launching a command or waking a thread.
struct PathStep {
  enum class Kind : std::uint8_t { command, task, build, host, unrecorded };

  Nanoseconds start = 0;
  Nanoseconds end = 0;
  timeline::Index index = 0;  ///< Into the process's commands or tasks, or for the other kinds its threads.
  Kind kind{};
};

/// The chain of work, each step held up by the one before, that ends with the process's last command or task. Only its
/// steps within the selection are given.
std::deque<PathStep> critical_path(const Account& account);

/// Lasts as long as `process`.
std::string_view name_of(const timeline::Process& process, const PathStep& step);
std::string_view name_of(PathStep::Kind kind);

}  // namespace kernlap::analysis
