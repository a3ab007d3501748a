#include "analyse/timeline/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/status.hpp"
#include "base/text.hpp"

namespace kernlap::timeline {
namespace {

using Tally = std::map<std::string_view, std::uint64_t>;

std::uint64_t sum_of(const Tally& tally) {
  std::uint64_t sum = 0;
  for (const auto& [name, count] : tally) sum += count;
  return sum;
}

/// "blur x3, sharpen, and 2 more".
std::string listed(const Tally& tally) {
  constexpr std::size_t kShown = 6;
  std::vector<std::pair<std::string_view, std::uint64_t>> entries(tally.begin(), tally.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  for (const auto& [name, count] : std::span(entries).first(std::min(kShown, entries.size()))) {
    parts.push_back(count > 1 ? fmt::format("{} x{}", name, count) : std::string(name));
  }
  if (entries.size() > kShown) parts.push_back(fmt::format("and {} more", entries.size() - kShown));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void warn_of_commands(Timeline& timeline) {
  Tally unfinished;
  Tally failed;
  Tally command_buffers;
  std::map<std::pair<std::string_view, Timing>, Tally> untimed;
  for (const Process& process : timeline.processes) {
    for (const Command& command : process.commands) {
      if (command.work == Work::command_buffer) ++command_buffers[process.name_of(command)];
      if (command.timed() || command.timing == Timing::unsampled) continue;
      const std::string_view name = process.name_of(command);
      if (command.timing == Timing::unfinished) {
        ++unfinished[name];
      } else if (command.timing == Timing::failed) {
        ++failed[name];
      } else if (command.work != Work::marker && command.work != Work::barrier) {  // Those have no time to miss.
        ++untimed[{process.device_of(command).name, command.timing}][name];
      }
    }
  }
  std::vector<std::string>& warnings = timeline.warnings;
  if (!unfinished.empty()) {
    warnings.push_back(fmt::format("{} unfinished when last seen, so counted but not timed: {}.",
                                   counted(sum_of(unfinished), "command"), listed(unfinished)));
  }
  if (!failed.empty()) {
    warnings.push_back(
        fmt::format("{} failed, so counted but not timed: {}.", counted(sum_of(failed), "command"), listed(failed)));
  }
  for (const auto& [key, names] : untimed) {
    warnings.push_back(
        fmt::format("The device time of {} on {} is unknown, because {}: {}. `kernlap doctor` tests each device.",
                    counted(sum_of(names), "command"), key.first, reason_for(key.second), listed(names)));
  }
  if (!command_buffers.empty()) {
    warnings.push_back(fmt::format("{} timed whole: the kernels and transfers inside a command buffer go unseen.",
                                   counted(sum_of(command_buffers), "command buffer launch")));
  }
}

void warn_of_refusals(Timeline& timeline) {
  Tally refused;
  for (const Process& process : timeline.processes) {
    for (const Call& call : process.calls) {
      if (call.status != 0 && process.functions[call.function].starts_with("clEnqueue"))
        ++refused[process.functions[call.function]];
    }
  }
  if (refused.empty()) return;
  timeline.warnings.push_back(fmt::format("{} returned an error, so counted only under API calls: {}.",
                                          counted(sum_of(refused), "enqueue"), listed(refused)));
}

void warn_of_builds(Timeline& timeline) {
  std::map<std::string, std::uint64_t> statuses;
  for (const Process& process : timeline.processes) {
    for (const Build& build : process.builds) {
      if (build.status != 0) ++statuses[describe_status(build.status)];
    }
  }
  const Tally failed(statuses.begin(), statuses.end());
  if (failed.empty()) return;
  timeline.warnings.push_back(fmt::format("{} failed: {}. `kernlap explain` shows the build log.",
                                          counted(sum_of(failed), "build"), listed(failed)));
}

void warn_of_clocks(Timeline& timeline) {
  std::map<std::string_view, Device> devices;  // Many processes may use one.
  for (const Process& process : timeline.processes) {
    for (const Device& device : process.devices) {
      Device& all = devices[device.name];
      all.tick = std::max(all.tick, device.tick);
      if (device.clock.rate != 1) all.clock.rate = device.clock.rate;
      all.clock.jumps += device.clock.jumps;
      all.clock.moved += device.clock.moved;
      all.clock.below_a_tick += device.clock.below_a_tick;
    }
  }
  for (const auto& [name, device] : devices) {
    const Clock& clock = device.clock;
    if (clock.rate != 1) {
      timeline.warnings.push_back(
          fmt::format("The clock of {} runs at the wrong rate: {:.3g} times too {} for the host's. Its times are "
                      "rescaled to match.",
                      name, std::max(clock.rate, 1 / clock.rate), clock.rate < 1 ? "slow" : "fast"));
    }
    if (clock.jumps > 0) {
      timeline.warnings.push_back(fmt::format(
          "The clock of {} jumped or changed pace {} against the host's, and was aligned anew each time.{}", name,
          counted(clock.jumps, "time"),
          clock.moved > 0 ? fmt::format(" {} moved later to keep queue order.", counted(clock.moved, "command")) : ""));
    }
    if (clock.below_a_tick > 0) {
      timeline.warnings.push_back(
          fmt::format("The timer of {} steps by {}, so each command's time may be off by that much, and it reads 0 for "
                      "{}. Trust only the totals and means of many commands.",
                      name, format_duration(device.tick), counted(clock.below_a_tick, "command")));
    }
  }
}

void warn_of_processes(Timeline& timeline) {
  Tally cut_off;
  std::deque<std::string> calls;
  Tally unreturned;
  Tally in_enqueue;
  Tally unseen;
  std::set<std::string_view> hosts;
  for (const Process& process : timeline.processes) {
    if (!process.exited) ++cut_off[process.name];
    if (!process.host.empty()) hosts.insert(process.host);
    for (const std::string& name : process.unseen) unseen[name] = 1;
    for (const Thread& thread : process.threads) {
      const Frame* site = thread.unreturned_stack != kNone ? process.site_of(thread.unreturned_stack) : nullptr;
      if (thread.unreturned_function != kNone)
        ++unreturned[calls.emplace_back(process.functions[thread.unreturned_function] +
                                        (site != nullptr ? " in " + site->text() : ""))];
      if (thread.unreturned_kernel != kNone) ++in_enqueue[process.kernels[thread.unreturned_kernel].name];
    }
  }
  std::vector<std::string>& warnings = timeline.warnings;
  if (!cut_off.empty()) {
    warnings.push_back(fmt::format("{} did not exit normally (killed, crashed, _exit, exec, or still running): {}.{}",
                                   counted(sum_of(cut_off), "process"), listed(cut_off),
                                   std::ranges::any_of(timeline.processes, &Process::lost_records)
                                       ? ""
                                       : " Every call that had returned was recorded."));
  }
  if (!unreturned.empty()) warnings.push_back(fmt::format("Calls that had not returned: {}.", listed(unreturned)));
  if (!in_enqueue.empty()) {
    warnings.push_back(
        fmt::format("Kernels whose enqueue had not returned, and so are not counted: {}.", listed(in_enqueue)));
  }
  if (!unseen.empty()) {
    warnings.push_back(fmt::format(
        "Any work enqueued through these went unseen, because kernlap does not trace them: {}.", listed(unseen)));
  }
  if (hosts.size() > 1) {
    warnings.push_back(fmt::format(
        "The {} hosts are lined up by their calendar clocks, and only as well as those agree.", hosts.size()));
  }
}

void warn_of_control(Timeline& timeline) {
  std::uint64_t one_in = 1;
  std::optional<Nanoseconds> paused;
  for (const Process& process : timeline.processes) {
    one_in = std::max(one_in, process.sample_one_in);
    Nanoseconds own = 0;
    for (const Pause& pause : process.pauses) own += pause.end - pause.begin;
    if (!process.pauses.empty()) paused = std::max(paused.value_or(0), own);
  }
  if (one_in > 1) {
    timeline.warnings.push_back(
        fmt::format("About 1 command in {} was timed (--sample). Counts are exact, and device totals are estimates. "
                    "Busy time, idle time and a full timeline need every command: record without --sample for those.",
                    one_in));
  }
  if (paused) {
    timeline.warnings.push_back(
        fmt::format("Recording was paused for {}. Calls, commands, scopes and tasks from that time are not counted.",
                    format_duration(*paused)));
  }
}

void warn_of_captures(Timeline& timeline) {
  Nanoseconds time = 0;
  for (const Process& process : timeline.processes) {
    for (const Capture& capture : process.captures)
      time = std::min(trace::kMaxTime, time + capture.end - capture.begin);
  }
  if (time == 0) return;
  timeline.warnings.push_back(
      fmt::format("Capturing held the program up for {}, including waits for the device. For wall and idle times, "
                  "record without --capture.",
                  format_duration(time)));
}

/// Those with one first sentence are one warning, which each process may have given its own example.
void repeat_stored_warnings(Timeline& timeline) {
  std::set<std::string_view> said;
  for (const Process& process : timeline.processes) {
    for (const std::string& warning : process.warnings) {
      if (said.insert(std::string_view(warning).substr(0, warning.find(". "))).second)
        timeline.warnings.push_back(warning);
    }
  }
}

}  // namespace

void add_warnings(Timeline& timeline) {
  if (timeline.processes.empty() && timeline.warnings.empty()) {
    timeline.warnings.emplace_back("The trace is empty: no OpenCL call was recorded.");
  }
  warn_of_control(timeline);
  warn_of_captures(timeline);
  warn_of_processes(timeline);
  warn_of_commands(timeline);
  warn_of_refusals(timeline);
  warn_of_builds(timeline);
  warn_of_clocks(timeline);
  repeat_stored_warnings(timeline);
}

}  // namespace kernlap::timeline
