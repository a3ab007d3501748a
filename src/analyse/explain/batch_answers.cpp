#include "analyse/explain/batch_answers.hpp"

#include <future>

#include "kernlap/error.hpp"

namespace kernlap::analysis {
namespace {

/// Every sum here is of stretches that this counts, so none can overflow.
void check_times_add_up(const timeline::Timeline& timeline) {
  constexpr double kMost = 1e18;
  double total = 0;
  for (const timeline::Process& process : timeline.processes) {
    auto longest = static_cast<double>(process.end - process.begin);
    for (const timeline::Device& device : process.devices)
      longest += 2 * static_cast<double>(device.clock.error_bound.value_or(0));
    total += longest * static_cast<double>(1 + process.devices.size());
    const auto add = [&](const auto& stretches) {
      for (const auto& stretch : stretches) total += static_cast<double>(stretch.end - stretch.begin);
    };
    add(process.calls);
    add(process.spans);
    add(process.tasks);
    for (const timeline::Build& build : process.builds) total += static_cast<double>(build.duration.value_or(0));
    for (const timeline::Command& command : process.commands)
      total += command.timed() ? static_cast<double>(command.duration) : 0;
  }
  if (total > kMost)
    throw Error("the trace's times add up to over 30 years, so it must be damaged. `kernlap report` still reads it.");
}

BatchAnswers::OfProcess times_of(const Account& account, bool is_sampled) {
  BatchAnswers::OfProcess result{account.times()};
  for (timeline::Index index = 0; index < account.process.devices.size() && !is_sampled; ++index) {
    if (const std::optional<DeviceTime> device = account.device_time(index)) result.devices[index] = *device;
  }
  const Cover collections = cover_of(account.process.collections);
  result.overhead = collections.overlap(account.run.phase(kWarmUp)) + collections.overlap(account.run.phase(kSteady));
  return result;
}

/// A stream's batches already keep the cores busy.
std::launch launch_for(const Run& run) {
  return run.timeline.is_streamed() ? std::launch::deferred : std::launch::async;
}

std::vector<Finding> findings_of(const Run& run, const std::deque<Replayable>& processes, bool has_device_times) {
  Findings findings(run, processes);
  find_failed_builds(findings);
  find_slow_builds(findings);
  if (has_device_times) {
    Findings of_host(run, processes);
    std::future<void> host = std::async(launch_for(run), [&] {
      for (const Phase phase : {kWarmUp, kSteady}) find_idle_time(of_host, phase);
    });
    find_slow_kernels(findings);
    find_repeated_transfers(findings);
    find_allocations(findings);
    find_drift(findings);
    host.get();
    for (Finding& finding : std::move(of_host).take()) findings.state(std::move(finding));
  }
  find_leaks(findings);
  return std::move(findings).take();
}

}  // namespace

BatchAnswers::BatchAnswers(const Run& run, std::span<const WhatIf> what_ifs) {
  check_times_add_up(run.timeline);
  const bool is_sampled = run.timeline.is_sampled();
  if (is_sampled && !what_ifs.empty())
    throw Error("--what-if needs every command's time, and this trace is sampled. Record again without --sample.");
  std::deque<Replayable> all;
  for (const ProcessRun& part : run.processes) {
    const Account& account = all.emplace_back(part).account;
    processes.push_back(times_of(account, is_sampled));
    for (const timeline::Index index : account.by_start) {
      const timeline::Command& command = part.process.commands[index];
      steady_work += part.phase(kSteady).holds(part.time_of(command)) ? command.duration : 0;
    }
  }
  std::future<void> with_path = std::async(launch_for(run), [&] {
    for (std::size_t index = 0; index < all.size() && !is_sampled; ++index) {
      std::deque<PathStep> own = critical_path(all[index].account);
      if (own.empty() || (!path.empty() && own.back().end <= path.back().end)) continue;
      path = std::move(own);
      path_process = index;
    }
  });
  findings =
      findings_of(run, all, std::ranges::any_of(processes, [](const OfProcess& own) { return !own.devices.empty(); }));
  if (!what_ifs.empty()) {
    constexpr Nanoseconds kMostTime = Nanoseconds{1} << 56;
    names = names_in(run);
    for (const auto& [account, replay] : all) {
      saving += std::clamp<Nanoseconds>(replay.saving(change_for(names, account, what_ifs)), -kMostTime,
                                        account.run.window().length());
    }
  }
  with_path.get();
}

}  // namespace kernlap::analysis
