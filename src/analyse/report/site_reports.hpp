// The reports whose rows are places in the program.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

/// Throws Error, with the remedy, if the trace has no stacks.
void require_stacks(const timeline::Timeline& timeline);

Report by_site(const Run& run, const Split& split);
/// The stretches in which every device was idle, by the sites before and after them.
Report by_gap(const Run& run, const Split& split);

}  // namespace kernlap::analysis
