#include "analyse/compare/clocks.hpp"

#include <fmt/format.h>

#include "analyse/timeline/sensor_loader.hpp"

namespace kernlap::analysis {

void Clocks::add(const ProcessRun& part) {
  if (!part.process.sensors) return;
  const Interval steady = part.phase(kSteady);
  for (const timeline::Sensor& sensor : *part.process.sensors) {
    const auto readings = readings_within(sensor, steady.begin, steady.end);
    for (std::size_t index = 0; index < readings.size(); ++index) {
      const auto [since, value] = readings[index];
      const auto time =
          static_cast<double>((index + 1 < readings.size() ? readings[index + 1].first : steady.end) - since);
      if (sensor.quantity == trace::Quantity::celsius) hottest_ = std::max(hottest_.value_or(value), value);
      if (sensor.quantity != trace::Quantity::megahertz || time <= 0) continue;
      speeds_[sensor.name].time += time;
      speeds_[sensor.name].weighted += time * static_cast<double>(value);
    }
  }
}

void Clocks::add(const Clocks& other) {
  hottest_ = std::max(hottest_, other.hottest_);
  for (const auto& [name, speed] : other.speeds_) {
    speeds_[name].time += speed.time;
    speeds_[name].weighted += speed.weighted;
  }
}

std::vector<std::string> Clocks::differences(const Clocks& before, const Clocks& after) {
  const std::string heat =
      before.hottest_ && after.hottest_
          ? fmt::format(" The hottest sensor reached {} C before, and {} C after.", *before.hottest_, *after.hottest_)
          : "";
  std::vector<std::string> sentences;
  for (const auto& [name, earlier] : before.speeds_) {
    const auto later = after.speeds_.find(name);
    if (later == after.speeds_.end() || std::abs(later->second.mean() - earlier.mean()) <= 0.05 * earlier.mean())
      continue;
    sentences.push_back(fmt::format("The clock speed of {} differs: {:.0f} MHz before, {:.0f} MHz after.{}", name,
                                    earlier.mean(), later->second.mean(), heat));
  }
  return sentences;
}

}  // namespace kernlap::analysis
