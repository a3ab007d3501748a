// What `run --capture` does before and after the program.
#pragma once

#include "cli/capture_environment.hpp"
#include "cli/commands.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {

/// Makes the private folders, and tells the recorder what to capture. It gives the folder of the run's drafts, for the
/// caller to remove. Throws Error.
std::filesystem::path prepare_captures(const std::vector<LaunchChoice>& choices, const trace::Claim& claim,
                                       Environment& environment);

/// One for each choice that no launch met, which lists the kernels that did run.
std::vector<std::string> unmet_choices(const std::vector<LaunchChoice>& choices, const timeline::Timeline& timeline);

}  // namespace kernlap::cli
