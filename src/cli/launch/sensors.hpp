// The machine's device clocks and thermometers.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "trace/records.hpp"

namespace kernlap::cli {

struct Sensor {
  std::string name;
  trace::Quantity quantity;
  /// Empty if it gives no number that can be true.
  std::function<std::optional<std::int64_t>()> read;
};

/// Those of devfreq, DRM and the thermal zones, under a folder like /sys.
std::vector<Sensor> sysfs_sensors(const std::filesystem::path& root);
/// None without NVIDIA's management library, which stays loaded.
std::vector<Sensor> nvml_sensors();

}  // namespace kernlap::cli
