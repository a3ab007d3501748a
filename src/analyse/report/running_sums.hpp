// Figures about all processes together, for which it matters what happened at the same time. Batches come in the order
// of their beginnings, so only what lies after the latest beginning need be kept. If that is too much, because very
// many processes ran side by side, the figure is unknown.
#pragma once

#include <optional>

#include "analyse/account/cover.hpp"

namespace kernlap::analysis {

/// The time in which at least one of some intervals went on.
class UnionLength {
 public:
  /// None that comes later begins before `settled`.
  void add(std::vector<Interval> intervals, Nanoseconds settled);
  std::optional<Nanoseconds> total() const;

 private:
  std::vector<Interval> open_;  ///< In order, and apart.
  std::optional<Nanoseconds> closed_ = 0;
};

/// The most that a sum of changes ever came to.
class Peak {
 public:
  void add(Nanoseconds time, std::int64_t change);
  /// No change that comes later is before this.
  void settle(Nanoseconds time);
  std::optional<std::int64_t> finish();

 private:
  std::vector<std::pair<Nanoseconds, std::int64_t>> changes_;
  Nanoseconds earliest_ = 0;
  std::int64_t sum_ = 0;
  std::optional<std::int64_t> most_ = 0;
};

}  // namespace kernlap::analysis
