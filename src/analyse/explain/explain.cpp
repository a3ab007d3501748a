#include "analyse/explain/explain.hpp"

#include <fmt/format.h>

#include <future>

#include "analyse/explain/findings.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::Process;

Cell share_of(Nanoseconds part, std::optional<Nanoseconds> whole) {
  return whole > 0 ? Cell(static_cast<double>(part) / static_cast<double>(*whole)) : Cell();
}

Table idle_table(CauseTimes times, std::optional<Nanoseconds> span) {
  Table table{{{"cause", "cause"},
               {"total_ns", "total", Unit::nanoseconds},
               {"share", "share", Unit::fraction},
               {"meaning", "meaning"}}};
  if (!span) return table;
  times[kUnknown] += times[kUnrecorded];
  for (const Cause cause : {kHost, kBuild, kUserEvent, kDependency, kLaunch, kUnknown}) {
    table.rows.push_back({std::string(name_of(cause)), times[cause], share_of(times[cause], span),
                          std::string(meaning_of(cause)) + (cause == kUnknown ? ", or recording was paused" : "")});
  }
  std::ranges::stable_sort(table.rows, std::greater(), [](const auto& row) { return row[1]; });
  return table;
}

Table account_table(const std::array<CauseTimes, kPhaseCount>& times, Nanoseconds wall) {
  Table table{{{"phase", "phase"},
               {"cause", "cause"},
               {"total_ns", "total", Unit::nanoseconds},
               {"share", "share", Unit::fraction},
               {"meaning", "meaning"}}};
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    for (std::size_t cause = 0; cause < kCauseCount; ++cause) {
      if (const Nanoseconds time = times[phase][cause]; time != 0) {
        table.rows.push_back({std::string(name_of(static_cast<Phase>(phase))),
                              std::string(name_of(static_cast<Cause>(cause))), time, share_of(time, wall),
                              std::string(meaning_of(static_cast<Cause>(cause)))});
      }
    }
  }
  return table;
}

Table finding_table(const std::vector<Finding>& findings, std::optional<Nanoseconds> span) {
  Table table{{{"title", "finding"},
               {"kind"},
               {"at_stake_ns", "at stake", Unit::nanoseconds},
               {"share", "share", Unit::fraction},
               {"evidence", "evidence"},
               {"advice", "try"},
               {"phase"},
               {"saving_ns", "saves", Unit::nanoseconds},
               {"assumption"},
               {"name"},
               {"log"}}};
  const auto time = [](std::optional<Nanoseconds> value) { return value ? Cell(*value) : Cell(); };
  const auto text = [](const std::string& value) { return value.empty() ? Cell() : Cell(value); };
  for (const Finding& finding : findings) {
    const bool is_in_span = finding.at_stake && finding.phase != kSetup && finding.at_stake <= span;
    table.rows.push_back({finding.title, finding.kind, time(finding.at_stake),
                          is_in_span ? share_of(*finding.at_stake, span) : Cell(), finding.evidence, finding.advice,
                          std::string(name_of(finding.phase)), time(finding.saving), text(finding.assumption),
                          text(finding.name), text(finding.log)});
  }
  return table;
}

Table path_table(const Process& process, const std::deque<PathStep>& path) {
  Table table{{{"name", "name"},
               {"kind"},
               {"count", "count", Unit::count},
               {"total_ns", "total", Unit::nanoseconds},
               {"share", "share", Unit::fraction}}};
  if (path.empty()) return table;
  std::map<std::pair<std::string_view, std::string_view>, std::pair<std::int64_t, Nanoseconds>> totals;
  auto& between = totals[{"(launching and waking)", "latency"}];
  Nanoseconds last_end = path.front().start;
  for (const PathStep& step : path) {
    auto& [count, time] = totals[{name_of(process, step), name_of(step.kind)}];
    ++count;
    time += step.end - step.start;
    between = {between.first + (step.start > last_end ? 1 : 0), between.second + step.start - last_end};
    last_end = step.end;
  }
  for (const auto& [key, total] : totals) {
    if (total.first == 0) continue;
    table.rows.push_back({std::string(key.first), std::string(key.second), total.first, total.second,
                          share_of(total.second, last_end - path.front().start)});
  }
  std::ranges::stable_sort(table.rows, std::greater(), [](const auto& row) { return row[3]; });
  return table;
}

class Explainer {
 public:
  explicit Explainer(const Run& run) : run_(run), timeline_(run.timeline) {
    result_.devices.columns = {{"name", "device"},
                               {"process", "process"},
                               {"span_ns", "span", Unit::nanoseconds},
                               {"busy_ns", "busy", Unit::nanoseconds}};
    for (const ProcessRun& part : run.processes) add_times(processes_.emplace_back(part).account);
  }

  Explanation run(std::span<const WhatIf> what_ifs) && {
    std::future<void> path = std::async([this] { add_path(); });
    result_.wall = run_.wall();
    result_.account = account_table(account_, result_.wall);
    result_.phases = run_.phase_table();
    result_.idle = idle_table(idle_, result_.span);
    result_.iterations = run_.iteration_table();
    const std::vector<Finding> found = findings();
    result_.findings = finding_table(found, result_.span);
    for (const Finding& finding : found) result_.sites.push_back(finding.sites);
    if (!found.empty() && !timeline_.has_stacks()) {
      const bool has_host_work = std::ranges::count(found, "host_bound", &Finding::kind) > 0;
      result_.hint =
          fmt::format("To see the lines of source behind each finding{}, record with `kernlap run --stacks`.",
                      has_host_work ? ", and the functions that keep the host busy" : "");
    }
    if (!what_ifs.empty()) {
      result_.predicted = result_.wall;
      for (const auto& [account, replay] : processes_)
        *result_.predicted -= std::clamp<Nanoseconds>(replay.saving(change_for(run_, account, what_ifs)), -kMostTime,
                                                      account.run.window().length());
    }
    path.get();
    add_warnings();
    return std::move(result_);
  }

 private:
  static constexpr Nanoseconds kMostTime = Nanoseconds{1} << 56;

  static void add_to(std::optional<Nanoseconds>& total, Nanoseconds more) {
    total = add_saturating(total.value_or(0), more);
  }

  void add_times(const Account& account) {
    for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
      for (std::size_t cause = 0; cause < kCauseCount; ++cause) account_[phase][cause] += account.times()[phase][cause];
    }
    const Process& process = account.process;
    const std::size_t known_devices = result_.devices.rows.size();
    for (Index index = 0; index < process.devices.size() && !timeline_.is_sampled(); ++index) {
      const std::optional<DeviceTime> device = account.device_time(index);
      if (!device) continue;
      add_to(result_.span, device->span);
      add_to(result_.busy, device->causes[kDevice]);
      for (std::size_t cause = 0; cause < kCauseCount; ++cause) idle_[cause] += device->causes[cause];
      result_.devices.rows.push_back(
          {process.devices[index].name, process.label(), device->span, device->causes[kDevice]});
    }
    if (result_.devices.rows.size() == known_devices) return;
    add_to(result_.setup, account.run.phase(kSetup).length());
    const Cover collections = cover_of(process.collections);
    add_to(result_.overhead,
           collections.overlap(account.run.phase(kWarmUp)) + collections.overlap(account.run.phase(kSteady)));
  }

  std::vector<Finding> findings() const {
    Findings findings(run_, processes_);
    find_failed_builds(findings);
    find_slow_builds(findings);
    if (result_.span) {
      Findings of_host(run_, processes_);
      std::future<void> host = std::async([&] {
        for (const Phase phase : {kWarmUp, kSteady}) find_idle_time(of_host, phase);
      });
      find_slow_kernels(findings);
      find_repeated_transfers(findings);
      find_allocations(findings);
      find_rank_imbalance(findings);
      find_drift(findings);
      host.get();
      for (Finding& finding : std::move(of_host).ranked()) findings.state(std::move(finding));
    }
    find_leaks(findings);
    return std::move(findings).ranked();
  }

  void add_path() {
    for (std::size_t index = 0; index < processes_.size() && !timeline_.is_sampled(); ++index) {
      std::deque<PathStep> path = critical_path(processes_[index].account);
      if (path.empty() || (!result_.critical_path.empty() && path.back().end <= result_.critical_path.back().end))
        continue;
      result_.critical_path = std::move(path);
      result_.path_process = index;
    }
    const Process none;
    result_.path_totals = path_table(timeline_.processes.empty() ? none : timeline_.processes[result_.path_process],
                                     result_.critical_path);
  }

  void add_warnings() {
    std::vector<std::string>& warnings = result_.warnings;
    const bool has_work = std::ranges::any_of(
        timeline_.processes, [](const Process& process) { return std::ranges::any_of(process.commands, is_work); });
    if (!has_work) {
      const auto& rows = result_.findings.rows;
      if (std::ranges::none_of(rows, [](const auto& row) { return row[1] == Cell("failed_build"); }))
        warnings.emplace_back("No work was enqueued, so there is no device time to explain.");
    } else if (timeline_.is_sampled()) {
      warnings.emplace_back(
          "Busy time, idle time and the critical path need every command, and this trace is sampled. Record again "
          "without --sample.");
    } else if (!result_.span) {
      warnings.emplace_back(
          "No command has usable timestamps, so busy time, idle time and their causes cannot be told. Counts and host "
          "times are right: see `kernlap report --by api`.");
    } else if (idle_[kUnknown] > *result_.span / 10) {
      warnings.push_back(fmt::format(
          "{} of idle time has no known cause. A queue may not have been flushed, or another process had the device.",
          format_duration(idle_[kUnknown])));
    }
    if (timeline_.processes.size() > 1 && !result_.critical_path.empty()) {
      warnings.push_back(
          fmt::format("The critical path is that of {}, which ended last. Waits between processes are not seen, and "
                      "count as host time.",
                      timeline_.processes[result_.path_process].label()));
    }
  }

  const Run& run_;
  const timeline::Timeline& timeline_;
  std::deque<Replayable> processes_;
  Explanation result_;
  std::array<CauseTimes, kPhaseCount> account_{};
  CauseTimes idle_{};
};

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

}  // namespace

void Explanation::drop_build_logs() {
  for (std::vector<Cell>& row : findings.rows) row[findings.column("log")] = Cell();
}

Explanation explain(const Run& run, std::span<const WhatIf> what_ifs) {
  check_times_add_up(run.timeline);
  check_what_ifs(run, what_ifs);
  return Explainer(run).run(what_ifs);
}

}  // namespace kernlap::analysis
