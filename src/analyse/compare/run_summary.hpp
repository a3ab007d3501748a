// What a comparison needs of one run, so that its timeline need not be kept.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "analyse/compare/clocks.hpp"
#include "analyse/report/report.hpp"

namespace kernlap::analysis {

// How far two identical runs may differ, as the logarithm of their ratio: see docs/diff.md.
inline constexpr double kGpuNoise = 0.03;
inline constexpr double kCpuNoise = 0.4;
inline constexpr double kNoiseOfHostBesideGpu = 0.25;

struct RunSummary {
  /// A kernel, a layer, or the like. Its unit is a launch, a call, or a stay in a layer.
  struct Row {
    std::int64_t count = 0;            ///< Of its commands or calls.
    std::optional<Nanoseconds> total;  ///< As `report` gives it.
    double units = 0;
    double steady_units = 0;
    std::optional<double> typical;  ///< Nanoseconds for one unit.
    std::optional<double> error;    ///< The standard error of its logarithm, from the parts of this run.
    double left_out = 0;            ///< The share of its time that was taken for hiccups.
    double noise = 0;               ///< How far the logarithm of `typical` may differ between identical runs.
    double least_change = 0;        ///< The same, in nanoseconds.
    std::set<std::string> sizes;
    // Only for a site.
    std::optional<timeline::Frame> site;
    std::set<std::string> commands;  ///< The names of those that it enqueued.
    std::string former_name;         ///< If it is taken to have moved.
    /// How many launches had each size and scalar arguments, by a hash of those. Empty if arguments were not recorded.
    std::unordered_map<std::uint64_t, std::int64_t> settings;
  };
  using Rows = std::map<std::string, Row>;

  Rows rows;
  Rows commands;  ///< The kernels and transfers, whatever `rows` has.
  /// "total" is the steady state's wall time, "run" the whole wall time, and "device" the time of the steady state's
  /// commands. Each has one unit. "iteration" has the period, if there are iterations.
  Rows totals;
  double iterations = 0;  ///< With those that were slow at the start, for which the totals allow a typical time.
  double steady_iterations = 0;
  double launches = 0;  ///< In the steady state.

  std::set<std::string> devices;
  std::set<std::string> drivers;
  Clocks clocks;
  std::optional<Nanoseconds> pause;  ///< Between iterations.
  std::vector<std::string> warnings;
};

/// It throws Error if the subject cannot be compared in this run.
std::unique_ptr<Gatherer<RunSummary>> run_summariser(Subject subject, const Split& split = {});

inline RunSummary summarise_run(const Survey& survey, Subject subject, const Split& split = {}) {
  return survey.gather(run_summariser(subject, split));
}

}  // namespace kernlap::analysis
