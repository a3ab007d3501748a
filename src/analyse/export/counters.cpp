#include "analyse/export/counters.hpp"

#include "analyse/account/dependencies.hpp"
#include "analyse/report/memory_report.hpp"
#include "analyse/report/names.hpp"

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

Counter allocated_bytes(const timeline::Process& process, const Interval& window) {
  Counter counter{"Allocated bytes"};
  for (const auto& [time, bytes] : analysis::bytes_held(process)) {
    if (time > window.end) break;
    if (time <= window.begin) counter.values.clear();
    counter.values.emplace_back(std::max(time, window.begin), bytes);
  }
  return counter;
}

}  // namespace

std::vector<Counter> counters_of(const timeline::Process& process, const Interval& window) {
  std::vector<Counter> counters{allocated_bytes(process, window)};
  for (timeline::Index device = 0; device < process.devices.size(); ++device)
    counters.push_back(busy_share(process, device, window));
  std::erase_if(counters, [](const Counter& counter) { return counter.values.empty(); });
  return counters;
}

}  // namespace kernlap::exporter
