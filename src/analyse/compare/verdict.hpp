// Whether one row got slower, given the noise between runs.
#pragma once

#include <functional>

#include "analyse/compare/run_summary.hpp"

namespace kernlap::analysis {

/// One row over one side's runs.
struct Side {
  /// Gives what to multiply a row's typical time by, for the unit that is compared.
  using Scale = std::function<double(const RunSummary& run, const RunSummary::Row& row)>;

  Side(std::span<const RunSummary> runs, RunSummary::Rows RunSummary::* rows, const std::string& name,
       const Scale& scale = {});

  bool exists() const { return count > 0; }
  /// The geometric mean over the runs.
  std::optional<double> time() const;

  std::int64_t count = 0;
  double units = 0;
  double steady_units = 0;
  std::optional<Nanoseconds> total;  ///< The mean over the runs.
  double noise = 0;
  double least_change = 0;
  bool is_steady = true;  ///< There were enough launches to see how they vary.
  double error = 0;
  double left_out = 0;
  std::set<std::string> sizes;
  std::unordered_map<std::uint64_t, std::int64_t> settings;
  std::vector<double> logarithms;
};

struct Verdict {
  const char* word = "unclear";
  std::optional<double> ratio = {};
  double margin = 0;  ///< Half the interval's width, as a logarithm.

  bool is(std::string_view other) const { return word == other; }
};

Verdict judge(const Side& before, const Side& after);

/// Whether the launches became more and cheaper, or fewer and dearer, with other sizes or arguments.
bool may_be_regrouped(const Side& before, const Side& after);

}  // namespace kernlap::analysis
