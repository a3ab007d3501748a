#pragma once

#include "kernlap/device.hpp"

namespace kernlap {

/// What tells one device and driver from another in a key of the disk cache.
std::string identity_of(const Device& device);

/// Without warnings, which some drivers print on standard error.
inline Program build_quietly(const Device& device, const std::string& source) { return device.build(source, "-w"); }

/// What `build` gives, through the disk cache.
Program build_cached(const Device& device, const std::string& source,
                     Program (*build)(const Device&, const std::string&));

/// Empty if the driver has none, or if the context has several devices.
std::string binary_of(const Program& program);
/// None if the driver refuses it.
Program from_binary(const Device& device, const std::string& binary);

}  // namespace kernlap
