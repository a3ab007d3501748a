#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

/// A row for each kind of allocation, with the host time of making them; and the peak and the leaks of all together.
std::unique_ptr<ReportGatherer> by_memory(const Split& split);

}  // namespace kernlap::analysis
