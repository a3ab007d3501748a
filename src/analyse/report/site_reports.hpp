// The reports whose rows are places in the program.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

/// Throws Error, with the remedy, if the trace has no stacks.
void require_stacks(const timeline::Timeline& timeline);

std::unique_ptr<ReportGatherer> by_site(const Split& split);
/// The stretches in which every device was idle, by the sites before and after them.
std::unique_ptr<ReportGatherer> by_gap(const Split& split);

}  // namespace kernlap::analysis
