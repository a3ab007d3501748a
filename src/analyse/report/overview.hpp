// What a trace is of, for the top of every report.
#pragma once

#include "analyse/account/survey.hpp"

namespace kernlap::analysis {

struct Overview {
  Nanoseconds begin = 0;
  Nanoseconds span = 0;  ///< From the first record to the last, within the selection.
  std::int64_t calls = 0;
  std::int64_t commands = 0;
  bool is_sampled = false;
  bool is_whole = true;
  bool is_crowded = false;    ///< So many processes ran side by side that a device's busy time is not known.
  double quantile_error = 0;  ///< See Durations.
  Table processes;
  Table devices;  ///< Those that were given commands. Devices of one name and driver share a row.
  Table phases;
  Table iterations;
  /// The totals of what --keep has dropped: name, subject, count, timed, total_ns, min_ns, max_ns and estimated.
  std::optional<Table> dropped;
  std::vector<std::string> warnings;
};

std::unique_ptr<Gatherer<Overview>> overview_gatherer();

inline Overview overview(const Survey& survey) { return survey.gather(overview_gatherer()); }

}  // namespace kernlap::analysis
