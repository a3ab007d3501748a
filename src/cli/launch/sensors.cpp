#include "cli/launch/sensors.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>

#include "base/descriptor.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;
using trace::Quantity;

std::string first_line(const fs::path& path) {
  const Descriptor file(path.c_str(), O_RDONLY | O_NONBLOCK);
  std::array<char, 64> text{};
  const ssize_t size = file ? read(file.get(), text.data(), text.size()) : 0;
  const std::string_view all(text.data(), std::max<ssize_t>(size, 0));
  return std::string(all.substr(0, all.find_first_of("\r\n")));
}

std::optional<std::int64_t> if_plausible(Quantity quantity, std::int64_t value) {
  const bool is_plausible =
      quantity == Quantity::megahertz ? value > 0 && value < 100'000 : value > -100 && value < 200;
  return is_plausible ? std::optional(value) : std::nullopt;
}

/// Sorted.
std::vector<fs::path> entries_of(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> paths;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(prefix)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::vector<Sensor> sysfs_sensors(const fs::path& root) {
  std::vector<Sensor> sensors;
  const auto add = [&](const std::string& name, Quantity quantity, const fs::path& file, std::int64_t divisor) {
    if (std::error_code absent; !exists(file, absent)) return;
    sensors.push_back({name, quantity, [=] {
                         const std::string text = first_line(file);
                         std::int64_t value = 0;
                         const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
                         return error == std::errc() && *end == '\0' ? if_plausible(quantity, value / divisor)
                                                                     : std::nullopt;
                       }});
  };
  for (const fs::path& device : entries_of(root / "class/devfreq", ""))
    add(device.filename(), Quantity::megahertz, device / "cur_freq", 1'000'000);
  for (const fs::path& card : entries_of(root / "class/drm", "card")) {
    add(card.filename(), Quantity::megahertz, card / "gt_cur_freq_mhz", 1);                  // i915
    add(card.filename(), Quantity::megahertz, card / "device/tile0/gt0/freq0/cur_freq", 1);  // xe
    for (const fs::path& monitor : entries_of(card / "device/hwmon", "hwmon")) {
      add(card.filename(), Quantity::megahertz, monitor / "freq1_input", 1'000'000);
      add(card.filename(), Quantity::celsius, monitor / "temp1_input", 1000);
    }
  }
  for (const fs::path& zone : entries_of(root / "class/thermal", "thermal_zone"))
    add(zone.filename().string() + " " + first_line(zone / "type"), Quantity::celsius, zone / "temp", 1000);
  return sensors;
}

std::vector<Sensor> nvml_sensors() {
  constexpr int kProcessorClock = 1;
  constexpr int kDieThermometer = 0;
  using Query = int(void*, int, unsigned*);
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE);
  if (library == nullptr) return {};
  const auto start = reinterpret_cast<int (*)()>(dlsym(library, "nvmlInit_v2"));
  const auto device_at = reinterpret_cast<int (*)(unsigned, void**)>(dlsym(library, "nvmlDeviceGetHandleByIndex_v2"));
  const auto name_of = reinterpret_cast<int (*)(void*, char*, unsigned)>(dlsym(library, "nvmlDeviceGetName"));
  const auto clock = reinterpret_cast<Query*>(dlsym(library, "nvmlDeviceGetClockInfo"));
  const auto heat = reinterpret_cast<Query*>(dlsym(library, "nvmlDeviceGetTemperature"));
  dlclose(library);
  if (start == nullptr || device_at == nullptr || name_of == nullptr || clock == nullptr || heat == nullptr ||
      start() != 0)
    return {};
  std::vector<Sensor> sensors;
  void* device = nullptr;
  for (unsigned index = 0; device_at(index, &device) == 0; ++index) {
    std::array<char, 96> name{};
    name_of(device, name.data(), name.size() - 1);
    const auto add = [&](Quantity quantity, Query* query, int which) {
      sensors.push_back({std::string(name.data()) + " #" + std::to_string(index), quantity, [=] {
                           unsigned value = 0;
                           return query(device, which, &value) == 0 ? if_plausible(quantity, value) : std::nullopt;
                         }});
    };
    add(Quantity::megahertz, clock, kProcessorClock);
    add(Quantity::celsius, heat, kDieThermometer);
  }
  return sensors;
}

}  // namespace kernlap::cli
