// The reports whose rows are the driver's time on the host.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

std::unique_ptr<ReportGatherer> by_api(const Split& split);
std::unique_ptr<ReportGatherer> by_build(const Split& split);

}  // namespace kernlap::analysis
