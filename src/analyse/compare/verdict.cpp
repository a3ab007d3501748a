#include "analyse/compare/verdict.hpp"

#include <cmath>
#include <numeric>

namespace kernlap::analysis {
namespace {

constexpr double kRepeatedFloor = 0.01;
constexpr double kNoChange = 0.05;

/// Student's t for a two-sided 99% interval. Between entries it errs on the wide side.
double t_quantile(std::size_t freedom) {
  constexpr std::array kQuantiles{63.66, 9.93, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17};
  return freedom <= kQuantiles.size() ? kQuantiles.at(freedom - 1) : freedom < 20 ? 3.11 : 2.85;
}

double runs_of(const Side& side) { return static_cast<double>(side.logarithms.size()); }
double mean_of(const Side& side) {
  return std::accumulate(side.logarithms.begin(), side.logarithms.end(), 0.0) / runs_of(side);
}
double squares_of(const Side& side) {
  return std::accumulate(side.logarithms.begin(), side.logarithms.end(), 0.0,
                         [&](double sum, double value) { return sum + std::pow(value - mean_of(side), 2); });
}

double margin_of(const Side& before, const Side& after, double noise) {
  constexpr std::size_t kLeastFreedom = 3;
  if (const std::size_t freedom = before.logarithms.size() + after.logarithms.size() - 2; freedom >= kLeastFreedom) {
    const double variance = (squares_of(before) + squares_of(after)) / static_cast<double>(freedom);
    return std::hypot(kRepeatedFloor,
                      t_quantile(freedom) * std::sqrt(variance * (1 / runs_of(before) + 1 / runs_of(after))));
  }
  const double absolute =
      std::log1p(std::max(before.least_change, after.least_change) / std::min(*before.time(), *after.time()));
  const double floor = std::hypot(noise, absolute) * (before.is_steady && after.is_steady ? 1 : 1.5);
  return std::hypot(floor, 2 * std::hypot(before.error, after.error));
}

/// The share of one side's launches whose size and arguments the other side has too.
double shared_settings(const Side& side, const Side& other) {
  double shared = 0;
  double all = 0;
  for (const auto& [setting, count] : side.settings) {
    all += static_cast<double>(count);
    shared += other.settings.contains(setting) ? static_cast<double>(count) : 0;
  }
  return shared / all;
}

}  // namespace

Side::Side(std::span<const RunSummary> runs, RunSummary::Rows RunSummary::* rows, const std::string& name,
           const Scale& scale) {
  double sum = 0;
  double summed = 0;
  for (const RunSummary& run : runs) {
    const auto found = (run.*rows).find(name);
    if (found == (run.*rows).end()) continue;
    const RunSummary::Row& row = found->second;
    const double factor = scale ? scale(run, row) : 1;
    count = std::max(count, row.count);
    units = std::max(units, row.units);
    steady_units = std::max(steady_units, row.steady_units);
    sum += static_cast<double>(row.total.value_or(0));
    summed += row.total ? 1 : 0;
    noise = std::max(noise, row.noise);
    least_change = std::max(least_change, row.least_change * factor);
    is_steady &= row.error.has_value();
    error = std::max(error, row.error.value_or(0));
    left_out = std::max(left_out, row.left_out);
    sizes.insert(row.sizes.begin(), row.sizes.end());
    settings.insert(row.settings.begin(), row.settings.end());
    if (row.typical && factor > 0) logarithms.push_back(std::log(std::clamp(*row.typical * factor, 1.0, 9e18)));
  }
  if (summed > 0) total = std::llround(std::min(sum / summed, 9e18));
}

std::optional<double> Side::time() const {
  return logarithms.empty() ? std::nullopt : std::optional(std::exp(mean_of(*this)));
}

Verdict judge(const Side& before, const Side& after) {
  if (!before.exists() || !after.exists()) return {before.exists() ? "removed" : "added"};
  if (!before.time() || !after.time()) return {};
  // A wall time is noisier the more of it is the host's. If that share has grown, the growth is the change itself.
  const double noise =
      std::max(before.noise, after.noise) >= kCpuNoise ? kCpuNoise : std::min(before.noise, after.noise);
  const double change = mean_of(after) - mean_of(before);
  Verdict verdict{.ratio = std::exp(change), .margin = margin_of(before, after, noise)};
  if (std::abs(change) > verdict.margin) {
    verdict.word = change > 0 ? "slower" : "faster";
  } else if (std::abs(change) <= kNoChange && verdict.margin <= 1.5 * std::max(noise, kNoChange) &&
             std::abs(after.left_out - before.left_out) <= 4 * kNoChange) {
    verdict.word = "same";
  }
  return verdict;
}

bool may_be_regrouped(const Side& before, const Side& after) {
  if (!before.time() || !after.time() || before.steady_units == 0 || after.steady_units == 0) return false;
  const double more = std::log(after.steady_units / before.steady_units);
  const double dearer = mean_of(after) - mean_of(before);
  if (std::abs(more) < 2 * kNoChange || std::abs(dearer) < kNoChange || more * dearer > 0) return false;
  // Where a trace has no arguments, they may have changed if the time surely has.
  if (before.settings.empty() || after.settings.empty())
    return before.sizes != after.sizes || std::abs(dearer) > judge(before, after).margin;
  // A longer run of the same launches has all the settings of the shorter, even if they hold a counter.
  return std::max(shared_settings(before, after), shared_settings(after, before)) < 0.9;
}

}  // namespace kernlap::analysis
