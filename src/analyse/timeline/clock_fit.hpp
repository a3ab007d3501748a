// Puts a device's clock on the host's, from nothing but the stamps of its commands.
//
// A command is QUEUED during its enqueue call, and ENDs before the host sees it over. Each of those facts cuts the
// plane of (offset, rate) in half. What remains is a convex polygon of every straight line that agrees with all of
// them. We use its centre, and its width is the error bound. When nothing remains, the clock has jumped or bent, and
// a new segment begins.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include "base/clock.hpp"

namespace kernlap::timeline {

struct ClockSample {
  Nanoseconds call_begin = 0;
  Nanoseconds call_end = 0;
  Nanoseconds over_by = 0;
  Nanoseconds queued = 0;  ///< Device stamps, modulo 2^64.
  Nanoseconds end = 0;
};

/// `later - earlier` for device stamps, which may lie anywhere in 64 bits.
inline Nanoseconds stamp_difference(Nanoseconds later, Nanoseconds earlier) {
  return static_cast<Nanoseconds>(static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier));
}

struct ClockSegment {
  std::size_t first_sample = 0;
  Nanoseconds device_origin = 0;
  Nanoseconds host_origin = 0;
  double offset = 0;
  double slope = 1;  ///< Host time per device time.
  Nanoseconds error_bound = 0;

  Nanoseconds to_host(Nanoseconds stamp) const {
    constexpr double kMost = 4e18;
    const double time = offset + slope * static_cast<double>(stamp_difference(stamp, device_origin));
    // std::llround is a call, and this runs for every stamp.
    return host_origin + static_cast<Nanoseconds>(std::clamp(time + std::copysign(0.5, time), -kMost, kMost));
  }
};

struct ClockFit {
  std::vector<ClockSegment> segments;
  std::vector<std::size_t> impossible;  ///< Samples that no line explains, in order.
  bool is_host_clock = false;
  double rate = 1;  ///< Device time per host time; exactly 1 unless it is more than 1% off.
};

/// Fits `count` samples, which are in order of `call_begin` and have `queued <= end`. The device's timer steps by
/// `tick`, so a stamp stands for any time until the next, and is put in the middle.
ClockFit fit_clock(std::size_t count, Nanoseconds tick, const std::function<ClockSample(std::size_t)>& sample);

}  // namespace kernlap::timeline
