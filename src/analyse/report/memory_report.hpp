#pragma once

#include "analyse/account/run.hpp"

namespace kernlap::analysis {

/// A row for each kind of allocation, with the host time of making them; and the peak and the leaks of all together.
Report memory_report(const Run& run, bool split_processes);

/// Each time at which the bytes that a process held changed, with their number from then on.
std::vector<std::pair<Nanoseconds, std::int64_t>> bytes_held(const timeline::Process& process);

}  // namespace kernlap::analysis
