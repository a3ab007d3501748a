#include "analyse/timeline/sensor_loader.hpp"

#include "kernlap/error.hpp"
#include "trace/reader.hpp"

namespace kernlap::timeline {

std::vector<Sensor> load_sensors(const std::filesystem::path& run_file, Nanoseconds shift) try {
  std::map<std::pair<std::string, trace::Quantity>, std::vector<std::pair<Nanoseconds, std::int64_t>>> readings;
  trace::DamageList ignored;
  for (const trace::Reader& reader : trace::open_files({&run_file, 1}, ignored).readers) {
    reader.read([&](trace::Decoder& chunk) {
      while (chunk.next()) {
        if (chunk.kind() != trace::Kind::reading) continue;
        const auto reading = chunk.read<trace::Reading>();
        readings[{std::string(reading.sensor), reading.quantity}].emplace_back(chunk.time() + shift, reading.value);
      }
    });
  }
  std::vector<Sensor> sensors;
  sensors.reserve(readings.size());
  for (auto& [key, values] : readings) {
    std::ranges::sort(values);
    sensors.push_back({key.first, key.second, std::move(values)});
  }
  return sensors;
} catch (const Error&) {
  return {};
}

std::vector<std::pair<Nanoseconds, std::int64_t>> readings_within(const Sensor& sensor, Nanoseconds begin,
                                                                  Nanoseconds end) {
  const auto time_of = [](const auto& reading) { return reading.first; };
  auto first = std::ranges::upper_bound(sensor.readings, begin, {}, time_of);
  if (first != sensor.readings.begin()) --first;
  if (end <= begin) return {};
  std::vector within(first, std::max(first, std::ranges::lower_bound(sensor.readings, end, {}, time_of)));
  if (!within.empty()) within.front().first = std::max(within.front().first, begin);
  return within;
}

}  // namespace kernlap::timeline
