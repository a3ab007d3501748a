// The reports whose rows are sums of commands.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

std::unique_ptr<ReportGatherer> by_kernel(const Split& split);
std::unique_ptr<ReportGatherer> by_transfer(const Split& split);
std::unique_ptr<ReportGatherer> by_queue();
std::unique_ptr<ReportGatherer> by_process();

}  // namespace kernlap::analysis
