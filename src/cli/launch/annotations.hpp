#pragma once

#include <string>
#include <vector>

#include "cli/launch/capture_environment.hpp"

namespace kernlap::cli {

/// Adds to a capture environment what records the default annotations and those that `--annotations` lists. Returns
/// warnings of those that the user's own settings rule out, which the program's processes also store in the trace.
std::vector<std::string> add_annotations(Environment& environment, const std::vector<std::string>& listed);

}  // namespace kernlap::cli
