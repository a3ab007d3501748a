#pragma once

#include "kernlap/device.hpp"

namespace kernlap {

/// What tells one device and driver from another in a key of the disk cache.
std::string identity_of(const Device& device);

/// Without warnings, which some drivers print on standard error.
inline Program build_quietly(const Device& device, const std::string& source) { return device.build(source, "-w"); }

/// The same, through the disk cache.
Program build_cached(const Device& device, const std::string& source);

}  // namespace kernlap
