#pragma once

#include "analyse/table/table.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

/// A row for each kind of allocation, with the host time of making them; and the peak and the leaks of all together.
Report memory_report(const timeline::Timeline& timeline, bool split_processes);

}  // namespace kernlap::analysis
