// Totals from a sample of the commands.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "base/clock.hpp"

namespace kernlap::analysis {

/// Commands that are expected to take equally long.
struct Stratum {
  std::array<std::uint64_t, 3> family{};  ///< The same work, whose mean stands in for a stratum with no sample.
  std::array<std::uint64_t, 2> member{};
  auto operator<=>(const Stratum&) const = default;
};

struct Estimate {
  double untimed_total = 0;     ///< Of the commands that sampling passed over.
  std::optional<double> error;  ///< Half of a 95% interval. Empty if one sample is all there is.
};

/// Counts are exact, so only each stratum's mean is estimated: how often the lot fell on it adds no error.
class Strata {
 public:
  void add_timed(const Stratum& stratum, Nanoseconds duration);
  void add_unsampled(const Stratum& stratum, std::int64_t count = 1);
  std::size_t size() const { return tallies_.size(); }
  bool has(const Stratum& stratum) const { return tallies_.contains(stratum); }

  std::int64_t unsampled() const { return unsampled_; }
  /// Empty if nothing was timed.
  std::optional<Estimate> estimate() const;

 private:
  struct Moments {
    double count = 0;
    double mean = 0;
    double squares = 0;  ///< Of the deviations from the mean.

    void merge(const Moments& other);
    double variance() const { return squares / (count - 1); }
  };
  struct Tally {
    Moments timed;
    double unsampled = 0;
  };

  std::map<Stratum, Tally> tallies_;
  std::int64_t unsampled_ = 0;
};

}  // namespace kernlap::analysis
