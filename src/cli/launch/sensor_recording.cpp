#include "cli/launch/sensor_recording.hpp"

#include "base/text.hpp"

namespace kernlap::cli {
namespace {

constexpr Nanoseconds kShortestReadingPeriod = 100'000'000;
constexpr Nanoseconds kLongestReadingPeriod = 2'000'000'000;

}  // namespace

void SensorRecording::start() try {
  rounds_.start([this] {
    try {
      if (began_ == 0 && !claim_.own_files().empty()) find_sensors();
      take_readings();
    } catch (const std::exception&) {  // The trace's folder may have gone, which `run` tells at its end.
      return kLongestReadingPeriod;
    }
    return std::clamp(began_ != 0 ? (host_now() - began_) / 1000 : 0, kShortestReadingPeriod, kLongestReadingPeriod);
  });
} catch (const std::system_error& error) {
  claim_.add_warning(std::string("Clocks and temperatures were not recorded: ") + error.what() + '.');
}

void SensorRecording::find_sensors() {
  began_ = host_now();
  const char* root = secure_getenv("KERNLAP_SENSORS");
  for (Sensor& sensor : sysfs_sensors(root != nullptr ? root : "/sys")) watched_.push_back({std::move(sensor)});
  if (root != nullptr) return;
  for (Sensor& sensor : nvml_sensors()) watched_.push_back({std::move(sensor)});
}

void SensorRecording::take_readings() {
  for (auto& [sensor, last, written] : watched_) {
    const std::optional<std::int64_t> value = sensor.read();
    // One that stays the same is repeated now and then, because --keep drops the old ones.
    if (!value || (value == last && host_now() - written < kLongestReadingPeriod)) continue;
    if (!writer_) writer_ = std::make_unique<trace::Writer>(file_.get());
    last = value;
    written = host_now();
    writer_->write(written, trace::Reading{sensor.name, sensor.quantity, *value});
  }
}

void SensorRecording::finish() {
  rounds_.stop();
  std::vector<std::string> silent;
  for (const Watched& watched : watched_) {
    if (!watched.value)
      silent.push_back(watched.sensor.name +
                       (watched.sensor.quantity == trace::Quantity::megahertz ? " (clock)" : " (heat)"));
  }
  if (!silent.empty())
    claim_.add_warning("These sensors gave no number, so are not in the trace: " + joined(silent, ", ") + '.');
}

}  // namespace kernlap::cli
