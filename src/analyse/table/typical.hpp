// The mean of a series of times, in which rare heavy ones count and a machine's hiccups do not.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/clock.hpp"

namespace kernlap::analysis {

struct Typical {
  double mean = 0;
  /// The standard error of its logarithm, from how the series drifted. Empty for fewer than three times.
  std::optional<double> error;
  double left_out = 0;  ///< The share of the series' total that was taken for hiccups.
};

/// `times` are in order, and there must be some. `settings` is empty, or has a number for each time that is the same
/// for launches with the same arguments.
Typical typical_of(std::span<const Nanoseconds> times, bool on_gpu, std::span<const std::uint32_t> settings = {});

}  // namespace kernlap::analysis
