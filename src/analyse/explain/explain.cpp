#include "analyse/explain/explain.hpp"

#include <fmt/format.h>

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

Table idle_table(const CauseTimes& times, std::optional<Nanoseconds> span) {
  constexpr std::array<std::pair<const char*, const char*>, kCauseCount> kCauses{
      {{"host", "the host had enqueued nothing"},
       {"build", "the host was building a program"},
       {"user_event", "a user event was not yet set"},
       {"dependency", "another device's work had not ended"},
       {"launch", "a command was ready, and the driver was starting it"},
       {"unknown", "untimed or unrecorded work may have run, or a ready command waited over 10ms"}}};
  Table table{{{"cause", "cause"},
               {"total_ns", "total", Unit::nanoseconds},
               {"share", "share", Unit::fraction},
               {"meaning", "meaning"}}};
  for (std::size_t cause = 0; cause < kCauseCount && span; ++cause)
    table.rows.push_back({kCauses[cause].first, times[cause], share_of(times[cause], span), kCauses[cause].second});
  std::ranges::stable_sort(table.rows, std::greater(), [](const auto& row) { return row[1]; });
  return table;
}

Table finding_table(std::vector<Finding> findings, std::optional<Nanoseconds> span) {
  std::ranges::stable_sort(findings, std::greater(), &Finding::at_stake);
  Table table{{{"title", "finding"},
               {"kind"},
               {"at_stake_ns", "at stake", Unit::nanoseconds},
               {"share", "share", Unit::fraction},
               {"evidence", "evidence"},
               {"advice", "try"}}};
  for (const auto& [kind, title, at_stake, evidence, advice] : findings)
    table.rows.push_back({title, kind, at_stake ? Cell(*at_stake) : Cell(),
                          at_stake ? share_of(*at_stake, span) : Cell(), evidence, advice});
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
  explicit Explainer(const timeline::Timeline& timeline) : timeline_(timeline) {
    result_.devices.columns = {{"name", "device"},
                               {"process", "process"},
                               {"span_ns", "span", Unit::nanoseconds},
                               {"busy_ns", "busy", Unit::nanoseconds}};
  }

  Explanation run() && {
    for (const Process& process : timeline_.processes) add_process(process);
    result_.idle = idle_table(idle_, result_.span);
    result_.iterations = iteration_table(timeline_, result_.iterations_of);
    const Process none;
    result_.path_totals = path_table(timeline_.processes.empty() ? none : timeline_.processes[result_.path_process],
                                     result_.critical_path);
    std::vector<Finding> findings = findings_from(stakes_);
    for (const auto& finding : {find_leaks(timeline_, result_.iterations_of), find_rank_imbalance(timeline_, busy_)}) {
      if (finding) findings.push_back(*finding);
    }
    result_.findings = finding_table(std::move(findings), result_.span);
    add_warnings();
    return std::move(result_);
  }

 private:
  static void add_to(std::optional<Nanoseconds>& total, Nanoseconds more) {
    total = add_saturating(total.value_or(0), more);
  }

  void add_process(const Process& process) {
    busy_.push_back(0);
    if (timeline_.is_sampled()) {
      result_.iterations_of.push_back(find_iterations(process));
      return;
    }
    const Dependencies dependencies(process);
    std::optional<StakeGatherer> gatherer(std::in_place, process, dependencies,
                                          result_.iterations_of.emplace_back(find_iterations(process)), stakes_);
    Interval whole{Blocker::kNever, 0};
    for (Index index = 0; index < process.devices.size(); ++index) {
      const std::optional<DeviceTime> device = device_time(process, dependencies, index);
      if (!device) continue;
      add_to(result_.span, device->span.length());
      add_to(result_.busy, device->busy);
      busy_.back() += device->busy;
      whole = {std::min(whole.begin, device->span.begin), std::max(whole.end, device->span.end)};
      result_.devices.rows.push_back(
          {process.devices[index].name, process.label(), device->span.length(), device->busy});
      gatherer->add_device(*device);
      for_each_gap(process, dependencies, *device, [&](const Gap& gap) {
        for (std::size_t cause = 0; cause < kCauseCount; ++cause)
          idle_[cause] = add_saturating(idle_[cause], gap.causes[cause]);
        gatherer->add_gap(gap);
      });
    }
    gatherer->finish();
    gatherer.reset();
    if (whole.begin <= whole.end) {
      add_to(result_.setup, Interval{process.begin, whole.begin}.length());
      add_to(result_.overhead, 0);
      for (const timeline::Collection& collection : process.collections)
        add_to(result_.overhead, whole.within({collection.begin, collection.end}).length());
    }

    std::deque<PathStep> path = critical_path(process, dependencies);
    if (path.empty() || (!result_.critical_path.empty() && path.back().end <= result_.critical_path.back().end)) return;
    result_.critical_path = std::move(path);
    result_.path_process = busy_.size() - 1;
  }

  void add_warnings() {
    std::vector<std::string>& warnings = result_.warnings;
    const bool has_work = std::ranges::any_of(
        timeline_.processes, [](const Process& process) { return std::ranges::any_of(process.commands, is_work); });
    if (!has_work) {
      warnings.emplace_back("No work was enqueued, so there is no device time to explain.");
    } else if (timeline_.is_sampled()) {
      warnings.emplace_back(
          "Busy time, idle time and the critical path need every command, and this trace is sampled. Record again "
          "without --sample.");
    } else if (!result_.span) {
      warnings.emplace_back(
          "No command has usable timestamps, so busy time, idle time and their causes cannot be told. Counts and host "
          "times "
          "are right: see `kernlap report --by api`.");
    } else if (idle_[kUnknown] > *result_.span / 10) {
      warnings.push_back(
          fmt::format("{} of idle time has no known cause. Some drivers compile a kernel at its first launch; a queue "
                      "may not have been "
                      "flushed; another process had the device; or recording was paused.",
                      format_duration(idle_[kUnknown])));
    }
    if (timeline_.processes.size() > 1 && !result_.critical_path.empty()) {
      warnings.push_back(
          fmt::format("The critical path is that of {}, which ended last. Waits between processes are not seen, and "
                      "count as host time.",
                      timeline_.processes[result_.path_process].label()));
    }
  }

  const timeline::Timeline& timeline_;
  Explanation result_;
  CauseTimes idle_{};
  Stakes stakes_;
  std::vector<Nanoseconds> busy_;  ///< For each process.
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

Explanation explain(const timeline::Timeline& timeline) {
  check_times_add_up(timeline);
  return Explainer(timeline).run();
}

}  // namespace kernlap::analysis
