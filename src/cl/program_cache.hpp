#pragma once

#include "kernlap/device.hpp"

namespace kernlap {

/// What tells one device and driver from another in a key of the disk cache.
std::string identity_of(const Device& device);

/// As Device::build, but through the disk cache.
Program build_cached(const Device& device, const std::string& source);

}  // namespace kernlap
