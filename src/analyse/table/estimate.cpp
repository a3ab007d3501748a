#include "analyse/table/estimate.hpp"

#include <cmath>

namespace kernlap::analysis {
namespace {

/// Student's t for a two-sided 95% interval, to within 3%.
double coverage_factor(double freedom) { return freedom < 2 ? 12.7 : 1.96 + 2.4 / freedom + 4.5 / (freedom * freedom); }

}  // namespace

void Strata::Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  const double step = other.mean - mean;
  const double both = count + other.count;
  squares += other.squares + step * step * count * other.count / both;
  mean += step * other.count / both;
  count = both;
}

void Strata::add_timed(const Stratum& stratum, Nanoseconds duration) {
  tallies_[stratum].timed.merge({1, static_cast<double>(duration)});
}

void Strata::add_unsampled(const Stratum& stratum, std::int64_t count) {
  tallies_[stratum].unsampled += static_cast<double>(count);
  unsampled_ += count;
}

std::optional<Estimate> Strata::estimate() const {
  Moments all;
  std::map<decltype(Stratum::family), Moments> families;
  double relative_squares = 0;
  double freedom = 0;
  for (const auto& [stratum, tally] : tallies_) {
    all.merge(tally.timed);
    families[stratum.family].merge(tally.timed);
    if (tally.timed.count < 2) continue;
    relative_squares += tally.timed.mean > 0 ? tally.timed.squares / (tally.timed.mean * tally.timed.mean) : 0;
    freedom += tally.timed.count - 1;
  }
  if (all.count == 0) return {};

  // Strata that borrow a mean all share its error, so those are summed before they are squared.
  std::map<const Moments*, double> borrowed;
  Estimate result;
  double variance = 0;
  for (const auto& [stratum, tally] : tallies_) {
    const auto& [timed, unsampled] = tally;
    const Moments& family = families[stratum.family];
    const Moments& pool = family.count >= 2 ? family : all;
    if (timed.count == 0) {
      result.untimed_total += unsampled * (family.count > 0 ? family : all).mean;
      if (all.count >= 2) variance += unsampled * unsampled * pool.variance();
      borrowed[&pool] += unsampled;
      continue;
    }
    result.untimed_total += unsampled * timed.mean;
    if (all.count < 2) continue;
    // One sample shows no spread, so it is taken to have that of the others.
    const double spread = timed.count >= 2 ? timed.variance()
                          : freedom > 0    ? timed.mean * timed.mean * relative_squares / freedom
                                           : pool.variance();
    variance += unsampled * (unsampled + timed.count) * spread / timed.count;
  }
  if (all.count < 2) return result;
  for (const auto& [pool, count] : borrowed) variance += count * count * pool->variance() / pool->count;
  result.error = coverage_factor(freedom > 0 ? freedom : all.count - 1) * std::sqrt(variance);
  return result;
}

}  // namespace kernlap::analysis
