// What `kernlap run` says and does once the program has ended.
#pragma once

#include "cli/commands.hpp"
#include "cli/launch/child_process.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {

/// What the run knows, and its trace does not.
struct RunFacts {
  Outcome outcome;
  std::string signature;  ///< The name of the last program that our library got into, as the run's own child.
  std::vector<std::string> annotation_warnings;
  std::string missed_processes;  ///< A warning, or nothing.
  std::vector<std::string> still_running;
};

/// Summarises the run's own files. Even with --quiet, it says what was missed.
void conclude(const RunOptions& options, const trace::Claim& claim, const RunFacts& facts);

}  // namespace kernlap::cli
