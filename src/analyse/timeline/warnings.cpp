#include "analyse/timeline/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/status.hpp"
#include "base/text.hpp"

namespace kernlap::timeline {
namespace {

using Tally = Warnings::Tally;

void count(Tally& tally, std::string_view name) {
  const auto found = tally.find(name);
  ++(found != tally.end() ? found->second : tally[std::string(name)]);
}

std::uint64_t sum_of(const Tally& tally) {
  std::uint64_t sum = 0;
  for (const auto& [name, number] : tally) sum += number;
  return sum;
}

/// "blur x3, sharpen, and 2 more".
std::string listed(const Tally& tally) {
  constexpr std::size_t kShown = 6;
  std::vector<std::pair<std::string_view, std::uint64_t>> entries(tally.begin(), tally.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  for (const auto& [name, number] : std::span(entries).first(std::min(kShown, entries.size()))) {
    parts.push_back(number > 1 ? fmt::format("{} x{}", name, number) : std::string(name));
  }
  if (entries.size() > kShown) parts.push_back(fmt::format("and {} more", entries.size() - kShown));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void Warnings::add(const Timeline& timeline) {
  for (const Process& process : timeline.processes) {
    add_commands(process);
    add_clocks(process);
    for (const Capture& capture : process.captures) {
      if (process.slice.holds(capture.begin))
        capturing_ = std::min(trace::kMaxTime, capturing_ + capture.end - capture.begin);
    }
    lost_records_ |= process.lost_records;
    if (process.slice.is_last()) add_process(process);
  }
}

void Warnings::add_commands(const Process& process) {
  for (const Command& command : process.commands) {
    if (!command.is_own) continue;
    if (command.work == Work::command_buffer) count(command_buffers_, process.name_of(command));
    if (command.timed()) {
      if (command.duration == 0 && process.device_of(command).tick > 1 &&
          (is_launch(command.work) || is_transfer(command.work)))
        ++below_a_tick_[process.device_of(command).name];
    } else if (command.timing == Timing::unfinished) {
      count(unfinished_, process.name_of(command));
    } else if (command.timing == Timing::failed) {
      count(failed_, process.name_of(command));
    } else if (command.timing != Timing::unsampled && command.work != Work::marker && command.work != Work::barrier) {
      count(untimed_[{process.device_of(command).name, command.timing}], process.name_of(command));
    }
  }
  if (process.census && !process.census->has_failed_calls) return;
  for (const Call& call : process.calls) {
    if (call.status != 0 && process.slice.holds(call.begin) &&
        process.functions[call.function].starts_with("clEnqueue"))
      count(refused_, process.functions[call.function]);
  }
}

void Warnings::add_clocks(const Process& process) {
  for (const Device& device : process.devices) {
    Device& all = devices_[device.name];
    all.tick = std::max(all.tick, device.tick);
    if (device.clock.rate != 1) all.clock.rate = device.clock.rate;
    all.clock.jumps += device.clock.jumps;
    all.clock.moved += device.clock.moved;
  }
}

void Warnings::add_process(const Process& process) {
  if (!process.exited && !process.is_snapshot) count(process.is_running ? running_ : cut_off_, process.name);
  if (!process.host.empty()) hosts_.insert(process.host);
  for (const std::string& name : process.unseen) unseen_[name] = 1;
  for (const Thread& thread : process.threads) {
    const Frame* site = thread.unreturned_stack != kNone ? process.site_of(thread.unreturned_stack) : nullptr;
    if (thread.unreturned_function != kNone)
      count(unreturned_,
            process.functions[thread.unreturned_function] + (site != nullptr ? " in " + site->text() : ""));
    if (thread.unreturned_kernel != kNone) count(in_enqueue_, process.kernels[thread.unreturned_kernel].name);
  }
  for (const Build& build : process.builds) {
    if (build.status != 0) count(failed_builds_, describe_status(build.status));
  }
  one_in_ = std::max(one_in_, process.sample_one_in);
  Nanoseconds paused = 0;
  for (const Pause& pause : process.pauses) paused += pause.end - pause.begin;
  if (!process.pauses.empty()) paused_ = std::max(paused_.value_or(0), paused);
  // Those with one first sentence are one warning, which each process may have given its own example.
  for (const std::string& warning : process.warnings) {
    if (stored_sentences_.insert(warning.substr(0, warning.find(". "))).second) stored_.push_back(warning);
  }
}

std::vector<std::string> Warnings::after(std::vector<std::string> warnings, const Outline& outline) const {
  if (outline.processes == 0 && warnings.empty() && !outline.has_dropped)
    warnings.emplace_back("The trace is empty: no OpenCL call was recorded.");
  tell_of_control(warnings, outline);
  tell_of_processes(warnings);
  tell_of_commands(warnings);
  tell_of_clocks(warnings);
  warnings.insert(warnings.end(), stored_.begin(), stored_.end());
  return warnings;
}

void Warnings::tell_of_control(std::vector<std::string>& warnings, const Outline& outline) const {
  if (outline.has_dropped) {
    warnings.emplace_back(
        "--keep has dropped the older data, so the figures are for the latest stretch. `kernlap report` also has the "
        "totals of what was dropped.");
  }
  if (one_in_ > 1) {
    warnings.push_back(
        fmt::format("About 1 command in {} was timed (--sample). Counts are exact, and device totals are estimates. "
                    "Busy time, idle time and a full timeline need every command: record without --sample for those.",
                    one_in_));
  }
  if (paused_) {
    warnings.push_back(
        fmt::format("Recording was paused for {}. Calls, commands, scopes and tasks from that time are not counted.",
                    format_duration(*paused_)));
  }
  if (capturing_ == 0) return;
  warnings.push_back(
      fmt::format("Capturing held the program up for {}, including waits for the device. For wall and idle times, "
                  "record without --capture.",
                  format_duration(capturing_)));
}

void Warnings::tell_of_processes(std::vector<std::string>& warnings) const {
  if (!running_.empty()) warnings.push_back(fmt::format("Still running: {}.", listed(running_)));
  if (!cut_off_.empty()) {
    warnings.push_back(fmt::format("{} did not exit normally (killed, crashed, _exit or exec): {}.{}",
                                   counted(sum_of(cut_off_), "process"), listed(cut_off_),
                                   lost_records_ ? "" : " Every call that had returned was recorded."));
  }
  if (!unreturned_.empty()) warnings.push_back(fmt::format("Calls that had not returned: {}.", listed(unreturned_)));
  if (!in_enqueue_.empty()) {
    warnings.push_back(
        fmt::format("Kernels whose enqueue had not returned, and so are not counted: {}.", listed(in_enqueue_)));
  }
  if (!unseen_.empty()) {
    warnings.push_back(fmt::format(
        "Any work enqueued through these went unseen, because kernlap does not trace them: {}.", listed(unseen_)));
  }
  if (hosts_.size() > 1) {
    warnings.push_back(fmt::format(
        "The {} hosts are lined up by their calendar clocks, and only as well as those agree.", hosts_.size()));
  }
}

void Warnings::tell_of_commands(std::vector<std::string>& warnings) const {
  if (!unfinished_.empty()) {
    warnings.push_back(fmt::format("{} unfinished when last seen, so counted but not timed: {}.",
                                   counted(sum_of(unfinished_), "command"), listed(unfinished_)));
  }
  if (!failed_.empty()) {
    warnings.push_back(
        fmt::format("{} failed, so counted but not timed: {}.", counted(sum_of(failed_), "command"), listed(failed_)));
  }
  for (const auto& [key, names] : untimed_) {
    warnings.push_back(
        fmt::format("The device time of {} on {} is unknown, because {}: {}. `kernlap doctor` tests each device.",
                    counted(sum_of(names), "command"), key.first, reason_for(key.second), listed(names)));
  }
  if (!command_buffers_.empty()) {
    warnings.push_back(
        fmt::format("{} timed whole. The kernels inside a command buffer are counted, but the driver gives them "
                    "no times, and its transfers go unseen.",
                    counted(sum_of(command_buffers_), "command buffer launch")));
  }
  if (!refused_.empty()) {
    warnings.push_back(fmt::format("{} returned an error, so counted only under API calls: {}.",
                                   counted(sum_of(refused_), "enqueue"), listed(refused_)));
  }
  if (!failed_builds_.empty()) {
    warnings.push_back(fmt::format("{} failed: {}. `kernlap explain` shows the build log.",
                                   counted(sum_of(failed_builds_), "build"), listed(failed_builds_)));
  }
}

void Warnings::tell_of_clocks(std::vector<std::string>& warnings) const {
  for (const auto& [name, device] : devices_) {
    const Clock& clock = device.clock;
    if (clock.rate != 1) {
      warnings.push_back(
          fmt::format("The clock of {} runs at the wrong rate: {:.3g} times too {} for the host's. Its times are "
                      "rescaled to match.",
                      name, std::max(clock.rate, 1 / clock.rate), clock.rate < 1 ? "slow" : "fast"));
    }
    if (clock.jumps > 0) {
      warnings.push_back(fmt::format(
          "The clock of {} jumped or changed pace {} against the host's, and was aligned anew each time.{}", name,
          counted(clock.jumps, "time"),
          clock.moved > 0 ? fmt::format(" {} moved later to keep queue order.", counted(clock.moved, "command")) : ""));
    }
    if (below_a_tick_.contains(name)) {
      warnings.push_back(
          fmt::format("The timer of {} steps by {}, so each command's time may be off by that much, and it reads 0 for "
                      "{}. Trust only the totals and means of many commands.",
                      name, format_duration(device.tick), counted(below_a_tick_.at(name), "command")));
    }
  }
}

}  // namespace kernlap::timeline
