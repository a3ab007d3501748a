#pragma once

#include <map>
#include <set>

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

/// What a comparison needs of one run, so that its timeline need not be kept.
struct RunSummary {
  struct Row {
    std::int64_t count = 0;
    std::optional<double> typical;  ///< Nanoseconds for one launch, or for one stay in a layer.
    std::optional<double> error;    ///< The standard error of its logarithm, from the parts of this run.
    bool on_gpu = false;
    std::set<std::string> sizes;
  };

  std::map<std::string, Row> rows;
  std::map<std::string, Row> iteration;  ///< One row, if there are any: the time from one's beginning to the next's.
  std::set<std::string> devices;
  std::set<std::string> drivers;
  std::optional<Nanoseconds> pause;  ///< Between iterations.
  std::vector<std::string> warnings;
};

RunSummary summarise_run(const timeline::Timeline& timeline, Subject subject, const Split& split = {});

/// Its rows have name, verdict, ratio, ratio_low, ratio_high, before_ns, after_ns, before_count, after_count and note.
struct Comparison : Report {
  Table iteration;  ///< With the same columns: one row, if both sides have iterations.
  std::vector<std::string> warnings;
};

/// Each side is one run, or repeats of it.
Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after);

}  // namespace kernlap::analysis
