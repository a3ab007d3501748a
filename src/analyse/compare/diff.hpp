#pragma once

#include "analyse/compare/run_summary.hpp"

namespace kernlap::analysis {

/// What is taken to be the same work on both sides.
enum class Per : std::uint8_t { launch, iteration, run };

/// Its rows have name, verdict, ratio, ratio_low, ratio_high, before_ns, after_ns, before_count, after_count, note,
/// before_total_ns and after_total_ns. Those that gained or lost most time come first.
struct Comparison : Report {
  /// With the same columns: those of "total", "device", "iteration" and "run" that both sides have.
  Table totals;
  std::string total_unit;              ///< What "total" and "device" are for: "launch", "iteration" or "run".
  std::vector<std::string> regrouped;  ///< The rows, or else the commands, whose work may only have been regrouped.
  std::vector<std::string> warnings;

  /// Null if there is none.
  const std::vector<Cell>* total(std::string_view name) const;
};

/// Each side is one run, or repeats of it. Throws Error if a side does not have the unit.
Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after, std::optional<Per> per = {});

}  // namespace kernlap::analysis
