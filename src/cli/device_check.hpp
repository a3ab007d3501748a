// The OpenCL side of `kernlap doctor`.
#pragma once

#include <string>
#include <vector>

namespace kernlap::cli {

/// `kernlap doctor --check-device INDEX` is how the doctor runs exercise_device in a process of its own.
inline constexpr const char* kCheckDeviceOption = "--check-device";
inline constexpr std::size_t kCheckLaunches = 200;

struct PlatformEntry {
  std::string name;
  std::string version;
  std::vector<std::string> devices;  ///< Their descriptions.
};

/// In the loader's order, which gives devices their indices.
std::vector<PlatformEntry> list_platforms();

/// Launches a small kernel kCheckLaunches times. Throws Error.
int exercise_device(std::size_t index);

}  // namespace kernlap::cli
