#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace kernlap {

/// The time covered by at least one of `intervals`, which are pairs of a begin and an end. It sorts them.
template <class Intervals>
Nanoseconds union_length(Intervals& intervals) {
  if (intervals.empty()) return 0;
  if (!std::ranges::is_sorted(intervals)) std::ranges::sort(intervals);
  Nanoseconds total = 0;
  Nanoseconds covered = intervals.front().first;
  for (const auto& [begin, end] : intervals) {
    total += std::max<Nanoseconds>(end - std::max(begin, covered), 0);
    covered = std::max(covered, end);
  }
  return total;
}

}  // namespace kernlap
