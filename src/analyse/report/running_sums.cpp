#include "analyse/report/running_sums.hpp"

#include "analyse/table/durations.hpp"

namespace kernlap::analysis {
namespace {

/// 48 MB, and more than a trace that fits in memory can have.
constexpr std::size_t kMostUnsettled = 3'000'000;

}  // namespace

void UnionLength::add(std::vector<Interval> intervals, Nanoseconds settled) {
  if (!closed_) return;
  const auto first_open = std::ranges::upper_bound(open_, settled, {}, &Interval::end);
  for (const Interval& interval : std::span(open_.begin(), first_open)) *closed_ += interval.length();
  open_.erase(open_.begin(), first_open);

  if (!std::ranges::is_sorted(intervals, {}, &Interval::begin)) std::ranges::sort(intervals, {}, &Interval::begin);
  std::ranges::inplace_merge(open_, open_.insert(open_.end(), intervals.begin(), intervals.end()), {},
                             &Interval::begin);
  std::size_t kept = 0;
  for (const Interval& next : open_) {
    if (kept > 0 && next.begin <= open_[kept - 1].end) {
      open_[kept - 1].end = std::max(open_[kept - 1].end, next.end);
    } else if (next.length() > 0) {
      open_[kept++] = next;
    }
  }
  open_.resize(kept);
  if (kept > kMostUnsettled) closed_.reset(), open_ = std::vector<Interval>();
}

std::optional<Nanoseconds> UnionLength::total() const {
  if (!closed_) return {};
  Nanoseconds total = *closed_;
  for (const Interval& interval : open_) total += interval.length();
  return total;
}

void Peak::add(Nanoseconds time, std::int64_t change) {
  if (!most_ || change == 0) return;
  earliest_ = changes_.empty() ? time : std::min(earliest_, time);
  changes_.emplace_back(time, change);
  if (changes_.size() > kMostUnsettled) most_.reset(), changes_ = decltype(changes_)();
}

void Peak::settle(Nanoseconds time) {
  if (!most_ || time <= earliest_) return;
  const auto later = std::ranges::partition(changes_, [&](const auto& change) { return change.first < time; });
  std::sort(changes_.begin(), later.begin());
  for (const auto& [when, change] : std::span(changes_.begin(), later.begin())) {
    sum_ = change < 0 ? std::max<std::int64_t>(sum_ + change, 0) : add_saturating(sum_, change);
    most_ = std::max(*most_, sum_);
  }
  changes_.erase(changes_.begin(), later.begin());
  earliest_ = time;
}

std::optional<std::int64_t> Peak::finish() {
  settle(std::numeric_limits<Nanoseconds>::max());
  return most_;
}

}  // namespace kernlap::analysis
