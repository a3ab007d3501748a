// What a trace is of, for the top of every report.
#pragma once

#include "analyse/table/table.hpp"
#include "analyse/timeline/timeline.hpp"

namespace kernlap::analysis {

struct Overview {
  Nanoseconds span = 0;  ///< From the first record to the last.
  std::int64_t calls = 0;
  std::int64_t commands = 0;
  bool is_sampled = false;
  Table processes;
  Table devices;  ///< Those that were given commands. Devices of one name and driver share a row.
  Table iterations;
  std::vector<std::string> warnings;
};

Overview overview(const timeline::Timeline& timeline);

}  // namespace kernlap::analysis
