#pragma once

#include <algorithm>
#include <vector>

#include "base/clock.hpp"

namespace kernlap::analysis {

struct Interval {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;

  Nanoseconds length() const { return end > begin ? end - begin : 0; }
  bool holds(Nanoseconds time) const { return time >= begin && time < end; }
  Interval within(const Interval& other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

/// The instants that lie in any of some intervals.
class Cover {
 public:
  Cover() = default;
  explicit Cover(std::vector<Interval> intervals) {
    if (!std::ranges::is_sorted(intervals, {}, &Interval::begin)) std::ranges::sort(intervals, {}, &Interval::begin);
    for (const Interval& next : intervals) {
      if (next.length() == 0) continue;
      if (parts_.empty() || next.begin > parts_.back().end) parts_.push_back(next);
      parts_.back().end = std::max(parts_.back().end, next.end);
    }
  }

  /// Calls `visit(piece, is_covered)` for the pieces of `interval`, in order.
  template <class Visit>
  void split(Interval interval, Visit visit) const {
    auto part = std::ranges::upper_bound(parts_, interval.begin, {}, &Interval::end);
    for (; part != parts_.end() && part->begin < interval.end && interval.length() > 0; ++part) {
      if (part->begin > interval.begin) visit(Interval{interval.begin, part->begin}, false);
      visit(part->within(interval), true);
      interval.begin = part->end;
    }
    if (interval.length() > 0) visit(interval, false);
  }

  Nanoseconds overlap(const Interval& interval) const {
    Nanoseconds total = 0;
    split(interval, [&](const Interval& piece, bool is_covered) { total += is_covered ? piece.length() : 0; });
    return total;
  }

 private:
  std::vector<Interval> parts_;
};

/// Of anything with a `begin` and an `end`.
Cover cover_of(const auto& stretches) {
  std::vector<Interval> intervals;
  intervals.reserve(stretches.size());
  for (const auto& stretch : stretches) intervals.push_back({stretch.begin, stretch.end});
  return Cover(std::move(intervals));
}

}  // namespace kernlap::analysis
