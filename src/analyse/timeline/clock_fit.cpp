#include "analyse/timeline/clock_fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace kernlap::timeline {
namespace {

using Samples = std::function<ClockSample(std::size_t)>;

// Crystals differ by tens of ppm, and NTP slews a clock by up to 500.
constexpr double kMaxDrift = 1e-3;
// The range of rates tried for a driver that counts in the wrong unit.
constexpr double kMaxRateError = 2000;
constexpr double kRateTolerance = 0.01;

struct Model {
  double min_slope = 1 - kMaxDrift;
  double max_slope = 1 + kMaxDrift;
  /// False for drivers that stamp QUEUED later, such as at a flush.
  bool queued_during_call = true;
  double lag = 0;  ///< How much later than its stamp something may have happened, in the device's time.
};

struct Line {
  double offset;
  double slope;
  double at(double x) const { return offset + slope * x; }
};

/// The lines that agree with a run of samples, with times taken from the first of them.
class Region {
 public:
  Region(std::size_t index, const ClockSample& first, const Model& model)
      : segment_{.first_sample = index, .device_origin = first.queued, .host_origin = first.call_begin}, model_(model) {
    const auto latest = static_cast<double>(first.over_by - first.call_begin);
    corners_ = {{-model.lag * model.min_slope, model.min_slope},
                {latest, model.min_slope},
                {latest, model.max_slope},
                {-model.lag * model.max_slope, model.max_slope}};
  }

  /// False, leaving the region as it was, if no line would remain.
  bool admit(const ClockSample& sample) {
    const auto queued = static_cast<double>(stamp_difference(sample.queued, segment_.device_origin));
    const auto end = static_cast<double>(stamp_difference(sample.end, segment_.device_origin));
    if (end < queued) return false;  // So far on that it has wrapped around.
    // A slow clock's tick lasts many nanoseconds, and the stamp may be off by that much.
    const Nanoseconds returned = sample.call_end + static_cast<Nanoseconds>(model_.min_slope);
    const auto since_origin = [&](Nanoseconds host) { return static_cast<double>(host - segment_.host_origin); };
    const bool cuts_nothing = queued >= fan_from_ &&
                              lowest_.at(queued + model_.lag) >= since_origin(sample.call_begin) &&
                              (!model_.queued_during_call || highest_.at(queued) <= since_origin(returned)) &&
                              highest_.at(end) <= since_origin(sample.over_by);
    if (!cuts_nothing) {
      trial_ = corners_;
      cut(queued + model_.lag, sample.call_begin, -1);
      if (model_.queued_during_call) cut(queued, returned, 1);
      cut(end, sample.over_by, 1);
      if (trial_.empty()) return false;
      corners_.swap(trial_);
      spread_fan(queued);
    }
    least_ = std::min(least_, queued);
    greatest_ = std::max(greatest_, end);
    return true;
  }

  ClockSegment segment() const {
    Line centre{0, 0};
    for (const Line& corner : corners_) {
      centre.offset += corner.offset / static_cast<double>(corners_.size());
      centre.slope += corner.slope / static_cast<double>(corners_.size());
    }
    centre.offset += centre.slope * model_.lag / 2;
    double error = 0;
    for (const Line& corner : corners_) {
      for (const double x : {least_, greatest_})
        error = std::max({error, centre.at(x) - corner.at(x), corner.at(x + model_.lag) - centre.at(x)});
    }
    ClockSegment result = segment_;
    result.offset = centre.offset;
    result.slope = centre.slope;
    result.error_bound = std::llround(std::ceil(error));
    return result;
  }

 private:
  /// Finds two lines that all the others lie between from `x` on. Most samples need be compared only with those.
  void spread_fan(double x) {
    const auto [low, high] = std::ranges::minmax(corners_, {}, [x](const Line& line) { return line.at(x); });
    const auto [flat, steep] = std::ranges::minmax(corners_, {}, &Line::slope);
    lowest_ = {low.at(x) - flat.slope * x, flat.slope};
    highest_ = {high.at(x) - steep.slope * x, steep.slope};
    fan_from_ = x;
  }

  /// Keeps the lines that at `x` are no later than `host` (side 1) or no earlier (side -1).
  void cut(double x, Nanoseconds host, double side) {
    // Less than what rounding to a nanosecond removes, and more than the error of the arithmetic.
    constexpr double kSlack = 0.25;
    const auto limit = static_cast<double>(host - segment_.host_origin);
    const auto excess = [&](const Line& line) { return side * (line.at(x) - limit) - kSlack; };
    if (std::ranges::all_of(trial_, [&](const Line& line) { return excess(line) <= 0; })) return;
    kept_.clear();
    for (std::size_t i = 0; i < trial_.size(); ++i) {
      const Line& from = trial_[i];
      const Line& to = trial_[(i + 1) % trial_.size()];
      if (excess(from) <= 0) kept_.push_back(from);
      if ((excess(from) <= 0) == (excess(to) <= 0)) continue;
      const double part = excess(from) / (excess(from) - excess(to));
      kept_.push_back({std::lerp(from.offset, to.offset, part), std::lerp(from.slope, to.slope, part)});
    }
    // Equally tight samples all cut through one corner, and each would leave another copy of it.
    const auto is_same = [&](const Line& a, const Line& b) {
      return std::abs(a.offset - b.offset) + std::abs((a.slope - b.slope) * std::max(std::abs(x), 1e9)) < kSlack / 100;
    };
    trial_.clear();
    std::ranges::unique_copy(kept_, std::back_inserter(trial_), is_same);
  }

  ClockSegment segment_;
  Model model_;
  double least_ = 0;
  double greatest_ = 0;
  double fan_from_ = std::numeric_limits<double>::infinity();
  Line lowest_{};
  Line highest_{};
  std::vector<Line> corners_;
  std::vector<Line> trial_;
  std::vector<Line> kept_;
};

ClockFit fit_model(std::size_t count, const Samples& samples, const Model& model) {
  ClockFit fit;
  std::optional<Region> region;
  for (std::size_t i = 0; i < count; ++i) {
    const ClockSample sample = samples(i);
    if (region && region->admit(sample)) continue;
    Region fresh(i, sample, model);
    if (!fresh.admit(sample)) {
      fit.impossible.push_back(i);
      continue;
    }
    if (region) fit.segments.push_back(region->segment());
    region = std::move(fresh);
  }
  if (region) fit.segments.push_back(region->segment());
  return fit;
}

/// CPU drivers often read the very clock that we do. If every sample agrees, the stamps need no fitting.
std::optional<ClockFit> as_host_clock(std::size_t count, const Samples& samples, Nanoseconds lag) {
  Nanoseconds earlier = std::numeric_limits<Nanoseconds>::max();
  Nanoseconds later = earlier;
  for (std::size_t i = 0; i < count; ++i) {
    const ClockSample sample = samples(i);
    if (sample.queued < sample.call_begin || sample.queued > sample.call_end) return std::nullopt;
    if (sample.end < sample.queued || sample.end > sample.over_by) return std::nullopt;
    earlier = std::min(earlier, sample.queued - sample.call_begin);
    later = std::min({later, sample.call_end - sample.queued, sample.over_by - sample.end});
  }
  const Nanoseconds origin = samples(0).queued;
  return ClockFit{
      .segments = {{.device_origin = origin, .host_origin = origin, .error_bound = std::max(earlier, later) + lag}},
      .is_host_clock = true};
}

std::size_t breaks_in(const ClockFit& fit) { return fit.segments.size() + fit.impossible.size(); }

double slope_of_longest_segment(const ClockFit& fit, std::size_t count) {
  double slope = 1;
  std::size_t longest = 0;
  for (auto segment = fit.segments.rbegin(); segment != fit.segments.rend(); count = segment++->first_sample) {
    if (count - segment->first_sample <= longest) continue;
    longest = count - segment->first_sample;
    slope = segment->slope;
  }
  return slope;
}

/// Fits at the host's rate, unless another rate explains the samples with fewer breaks by a clear margin.
ClockFit fit_any_rate(std::size_t count, const Samples& samples, bool queued_during_call, double lag) {
  ClockFit steady = fit_model(count, samples, {.queued_during_call = queued_during_call, .lag = lag});
  if (breaks_in(steady) <= 1) return steady;
  const double slope = slope_of_longest_segment(
      fit_model(count, samples, {1 / kMaxRateError, kMaxRateError, queued_during_call, lag}), count);
  ClockFit scaled =
      fit_model(count, samples, {slope * (1 - kRateTolerance), slope * (1 + kRateTolerance), queued_during_call, lag});
  // With two commands, a wrong unit looks like one jump. But a clock seldom steps back by nearly all the time that
  // passed.
  const bool is_far_too_slow = slope > 10 && breaks_in(scaled) < breaks_in(steady);
  if (2 * breaks_in(scaled) >= breaks_in(steady) && !is_far_too_slow) return steady;
  if (std::abs(slope - 1) > kRateTolerance) scaled.rate = 1 / slope;
  return scaled;
}

}  // namespace

ClockFit fit_clock(std::size_t count, Nanoseconds tick, const Samples& sample) {
  if (count == 0) return {};
  // A whole tick, because drivers round its length down.
  const Nanoseconds lag = tick > 1 ? tick : 0;
  if (std::optional<ClockFit> fit = as_host_clock(count, sample, lag)) return std::move(*fit);
  ClockFit tight = fit_any_rate(count, sample, true, static_cast<double>(lag));
  // A clock does not jump every few commands: then it is our belief about QUEUED that is wrong.
  if (tight.segments.size() <= 3 + count / 50) return tight;
  ClockFit loose = fit_any_rate(count, sample, false, static_cast<double>(lag));
  return 2 * breaks_in(loose) < breaks_in(tight) ? loose : tight;
}

}  // namespace kernlap::timeline
