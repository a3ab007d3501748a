#include "analyse/export/counters.hpp"

#include "analyse/account/dependencies.hpp"
#include "analyse/report/names.hpp"
#include "analyse/timeline/sensor_loader.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Interval;

Counter busy_share(const timeline::Process& process, timeline::Index device, const Interval& window) {
  constexpr Nanoseconds kSteps = 1000;
  std::vector<Interval> commands;
  for (const timeline::Command& command : process.commands) {
    if (analysis::is_timed_work(command) && process.queues[command.queue].device == device)
      commands.push_back({command.start, command.end});
  }
  Counter counter{"Busy % (" + analysis::device_name(process, device) + ")"};
  if (commands.empty() || process.is_sampled()) return counter;
  const analysis::Cover busy(std::move(commands));
  const Nanoseconds step = window.length() / kSteps + 1;
  for (Nanoseconds time = window.begin; time < window.end; time += step) {
    const auto share = static_cast<std::int64_t>(100 * static_cast<double>(busy.overlap({time, time + step})) /
                                                 static_cast<double>(step));
    if (counter.values.empty() || counter.values.back().second != share) counter.values.emplace_back(time, share);
  }
  return counter;
}

}  // namespace

std::vector<Counter> sensor_counters(const timeline::Process& process, const Interval& window) {
  std::vector<Counter> counters;
  if (!process.sensors) return counters;
  for (const timeline::Sensor& sensor : *process.sensors) {
    auto readings = readings_within(sensor, window.begin, window.end);
    const char* unit = sensor.quantity == trace::Quantity::megahertz ? "Clock MHz (" : "Celsius (";
    if (!readings.empty()) counters.push_back({unit + sensor.name + ")", std::move(readings)});
  }
  return counters;
}

Counter Counters::allocated_bytes(const analysis::ProcessRun& part) {
  Counter counter{"Allocated bytes"};
  knows_bytes_ |= part.process.slice.has_start();
  if (!knows_bytes_) return counter;
  const Interval window = part.window();
  const auto note = [&](Nanoseconds time, std::int64_t change) {
    bytes_ = change < 0 ? std::max<std::int64_t>(bytes_ + change, 0) : analysis::add_saturating(bytes_, change);
    if (change == 0 || time > window.end) return;
    if (time <= window.begin) counter.values.clear();
    counter.values.emplace_back(std::max(time, window.begin), bytes_);
  };
  ledger_.add(
      part.process,
      [&](const timeline::Allocation& made, const auto& entry) { note(made.created.value_or(0), entry.bytes); },
      [&](Nanoseconds time, const auto& entry) { note(time, -entry.bytes); });
  return counter;
}

std::vector<Counter> Counters::of(const analysis::ProcessRun& part) {
  std::vector<Counter> counters{allocated_bytes(part)};
  for (timeline::Index device = 0; device < part.process.devices.size(); ++device)
    counters.push_back(busy_share(part.process, device, part.window()));
  std::ranges::move(sensor_counters(part.process, part.window()), std::back_inserter(counters));
  std::erase_if(counters, [](const Counter& counter) { return counter.values.empty(); });
  return counters;
}

}  // namespace kernlap::exporter
