#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "base/clock.hpp"

namespace kernlap::analysis {

/// The sum, which stops at the largest value where a damaged trace would overflow it.
inline std::int64_t add_saturating(std::int64_t sum, std::uint64_t more) {
  return __builtin_add_overflow(sum, more, &sum) ? std::numeric_limits<std::int64_t>::max() : sum;
}

/// Their count, total and extremes are exact. So are their quantiles, unless many came from a stream: those are counted
/// in buckets, which take little memory.
class Durations {
 public:
  /// No quantile is further than this from the truth, as a share of it.
  static constexpr double kQuantileError = 0.01;

  void add(Nanoseconds duration, bool is_streamed = false) {
    duration = std::max<Nanoseconds>(duration, 0);
    ++count_;
    total_ = add_saturating(total_, duration);
    shortest_ = std::min(shortest_, duration);
    longest_ = std::max(longest_, duration);
    if (!buckets_.empty()) return add_to_bucket(duration);
    exact_.push_back(duration);
    if (is_streamed && exact_.size() > kMostExact) begin_buckets();
  }

  std::int64_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  Nanoseconds total() const { return total_; }
  // There must be some for these.
  Nanoseconds shortest() const { return shortest_; }
  Nanoseconds longest() const { return longest_; }
  Nanoseconds median();
  /// By nearest rank.
  Nanoseconds percentile_99();

  /// As they were added, until a quantile is asked for. Not for a stream.
  const std::vector<Nanoseconds>& in_order() const { return exact_; }
  /// Gives each value, and how often it stands there.
  void for_each(const std::function<void(Nanoseconds, std::int64_t)>& visit) const;

 private:
  static constexpr std::size_t kMostExact = 1024;

  void begin_buckets();
  void add_to_bucket(Nanoseconds duration);
  Nanoseconds middle_of(std::size_t position) const;
  Nanoseconds at_rank(std::int64_t rank);

  std::int64_t count_ = 0;
  Nanoseconds total_ = 0;
  Nanoseconds shortest_ = std::numeric_limits<Nanoseconds>::max();
  Nanoseconds longest_ = 0;
  std::vector<Nanoseconds> exact_;
  std::size_t first_bucket_ = 0;
  std::vector<std::int64_t> buckets_;
};

}  // namespace kernlap::analysis
