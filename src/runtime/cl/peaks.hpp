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

/// The same for the kernel `multiply` of `source`, which takes a buffer of 64 KB, a float and a number of rounds: how
/// many rounds all its work-groups together do in a second.
double group_rounds_per_second(const Device& device, const std::string& source,
                               Program (*build)(const Device&, const std::string&), std::size_t group_size);

}  // namespace kernlap
