#pragma once

#include "analyse/compare/run_summary.hpp"

namespace kernlap::analysis {

/// Editing a file moves its lines. This gives each site of `before` the name that it has in `after`, where the same
/// function of the same file enqueues the same commands, in the same order. Rows that are no sites stay as they are.
std::vector<RunSummary> with_sites_moved(std::span<const RunSummary> before, std::span<const RunSummary> after);

}  // namespace kernlap::analysis
