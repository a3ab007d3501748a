// What `kernlap run` says and does once the program has ended.
#pragma once

#include "cli/child_process.hpp"
#include "cli/commands.hpp"

namespace kernlap::cli {

/// Why a run may have recorded nothing. `signature` is the name of the last program that our library got into.
std::string explain_no_calls(const std::string& signature, const Outcome& outcome);

/// Summarises the files whose names begin with `prefix`, and prints `no_calls` if they hold no OpenCL call.
void conclude(const RunOptions& options, const std::filesystem::path& folder, const std::string& prefix,
              const std::string& no_calls, const std::vector<std::string>& warnings);

}  // namespace kernlap::cli
