#pragma once

#include "kernlap/device.hpp"

namespace kernlap {

/// For each second.
struct Peaks {
  double operations = 0;  ///< float32 multiply-adds, counted as two.
  double bytes = 0;       ///< Read and written by a copy that is too large for the caches.
};

/// Measured once for each device and driver, and then read from the disk cache.
Peaks device_peaks(const Device& device);

}  // namespace kernlap
