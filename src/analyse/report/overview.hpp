// What a trace is of, for the top of every report.
#pragma once

#include "analyse/account/run.hpp"

namespace kernlap::analysis {

struct Overview {
  Nanoseconds span = 0;  ///< From the first record to the last, within the selection.
  std::int64_t calls = 0;
  std::int64_t commands = 0;
  bool is_sampled = false;
  bool is_whole = true;
  Table processes;
  Table devices;  ///< Those that were given commands. Devices of one name and driver share a row.
  Table phases;
  Table iterations;
  std::vector<std::string> warnings;
};

Overview overview(const Run& run);

}  // namespace kernlap::analysis
