// Values that change over a run, for a timeline viewer to draw as graphs.
#pragma once

#include "analyse/account/run.hpp"

namespace kernlap::exporter {

struct Counter {
  std::string name;
  std::vector<std::pair<Nanoseconds, std::int64_t>> values;  ///< Each holds until the next.
};

/// How busy each device was, and how much memory the program held, within `window`.
std::vector<Counter> counters_of(const timeline::Process& process, const analysis::Interval& window);

}  // namespace kernlap::exporter
