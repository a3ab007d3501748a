#include "analyse/explain/explain.hpp"

#include <fmt/format.h>

#include "analyse/account/loop_tally.hpp"
#include "analyse/explain/finding_sums.hpp"
#include "base/text.hpp"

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

/// One process's critical path, summed.
struct PathTotals {
  std::string process;
  Nanoseconds length = 0;
  Nanoseconds end = 0;
  std::map<std::pair<std::string, std::string_view>, std::pair<std::int64_t, Nanoseconds>>
      totals;  ///< By name and kind.

  void add(const Process& own, const std::deque<PathStep>& path) {
    // A step may go on from the slice before.
    const bool goes_on = !totals.empty() && path.front().start == end;
    if (totals.empty()) end = path.front().start;
    process = own.label();
    length += path.back().end - end;
    std::map<std::pair<std::string_view, std::string_view>, std::pair<std::int64_t, Nanoseconds>> sums;
    auto& between = sums[{"(launching and waking)", "latency"}];
    for (const PathStep& step : path) {
      auto& [count, time] = sums[{name_of(own, step), name_of(step.kind)}];
      count += goes_on && &step == &path.front() ? 0 : 1;
      time += step.end - step.start;
      between = {between.first + (step.start > end ? 1 : 0), between.second + step.start - end};
      end = step.end;
    }
    for (const auto& [key, sum] : sums) {
      auto& [count, time] = totals[{std::string(key.first), key.second}];
      count += sum.first;
      time += sum.second;
    }
  }

  Table table() const {
    Table table{{{"name", "name"},
                 {"kind"},
                 {"count", "count", Unit::count},
                 {"total_ns", "total", Unit::nanoseconds},
                 {"share", "share", Unit::fraction}}};
    for (const auto& [key, total] : totals) {
      if (total.first > 0)
        table.rows.push_back(
            {key.first, std::string(key.second), total.first, total.second, share_of(total.second, length)});
    }
    std::ranges::stable_sort(table.rows, std::greater(), [](const auto& row) { return row[3]; });
    return table;
  }
};

class Explainer : public Gatherer<Explanation> {
 public:
  explicit Explainer(std::span<const WhatIf> what_ifs) : what_ifs_(what_ifs.begin(), what_ifs.end()) {}

  std::function<void()> prepare(const Run& run) override {
    return [this, &run, answers = std::make_shared<BatchAnswers>(run, what_ifs_)] { add_batch(run, *answers); };
  }

  Explanation finish() override {
    check_what_ifs(names_, what_ifs_);
    result_.wall = loops_.wall();
    result_.account = account_table(account_, result_.wall);
    result_.phases = loops_.phase_table();
    add_devices();
    result_.idle = idle_table(idle_, result_.span);
    result_.iterations = loops_.iteration_table();
    add_findings(std::move(findings_).ranked({result_.wall, loops_.length_of(kSteady)}));
    if (!what_ifs_.empty()) result_.predicted = result_.wall - saving_;
    const auto last = std::ranges::max_element(paths_, {}, [](const auto& entry) { return entry.second.end; });
    if (last != paths_.end() && result_.quantile_error > 0) result_.path_process = last->first;
    const PathTotals path = last != paths_.end() ? last->second : PathTotals();
    result_.path_totals = path.table();
    add_warnings(path);
    return std::move(result_);
  }

 private:
  /// Of one process.
  struct Use {
    std::string label;
    std::map<Index, std::pair<std::string, DeviceTime>> devices;
    Nanoseconds setup = 0;
    Nanoseconds overhead = 0;
  };

  static void add_to(std::optional<Nanoseconds>& total, Nanoseconds more) {
    total = add_saturating(total.value_or(0), more);
  }

  void add_batch(const Run& run, BatchAnswers& answers) {
    const timeline::Timeline& timeline = run.timeline;
    is_sampled_ = timeline.is_sampled();
    has_stacks_ = timeline.has_stacks();
    processes_ = timeline.process_count();
    for (std::size_t index = 0; const ProcessRun& part : run.processes) {
      loops_.add(part);
      add_times(part, answers.processes[index++]);
      has_work_ = has_work_ || std::ranges::any_of(part.process.commands, is_work);
    }
    findings_.add(run, answers);
    for (const auto& [name, is_timed] : answers.names) names_[name] |= is_timed;
    saving_ = std::max(saving_ + answers.saving, -trace::kMaxTime);
    if (!answers.path.empty()) {
      const ProcessRun& last = run.processes[answers.path_process];
      paths_[last.number].add(last.process, answers.path);
    }
    if (timeline.is_streamed()) {
      result_.quantile_error = Durations::kQuantileError;
    } else {
      result_.path_process = answers.path_process;
      result_.critical_path = std::move(answers.path);
    }
  }

  void add_times(const ProcessRun& part, const BatchAnswers::OfProcess& own) {
    for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
      for (std::size_t cause = 0; cause < kCauseCount; ++cause)
        account_[phase][cause] = add_saturating(account_[phase][cause], own.times[phase][cause]);
    }
    Use& use = uses_[part.number];
    use.label = part.process.label();
    use.setup += part.phase(kSetup).length();
    use.overhead += own.overhead;
    for (const auto& [index, time] : own.devices) {
      auto& [name, sum] = use.devices[index];
      name = part.process.devices[index].name;
      sum.span += time.span;
      for (std::size_t cause = 0; cause < kCauseCount; ++cause) sum.causes[cause] += time.causes[cause];
    }
  }

  void add_devices() {
    result_.devices.columns = {{"name", "device"},
                               {"process", "process"},
                               {"span_ns", "span", Unit::nanoseconds},
                               {"busy_ns", "busy", Unit::nanoseconds}};
    for (const auto& [number, use] : uses_) {
      if (use.devices.empty()) continue;
      add_to(result_.setup, use.setup);
      add_to(result_.overhead, use.overhead);
      for (const auto& [index, device] : use.devices) {
        const auto& [name, time] = device;
        add_to(result_.span, time.span);
        add_to(result_.busy, time.causes[kDevice]);
        for (std::size_t cause = 0; cause < kCauseCount; ++cause)
          idle_[cause] = add_saturating(idle_[cause], time.causes[cause]);
        result_.devices.rows.push_back({name, use.label, time.span, time.causes[kDevice]});
      }
    }
  }

  void add_findings(const std::vector<Finding>& found) {
    result_.findings = finding_table(found, result_.span);
    for (const Finding& finding : found) result_.sites.push_back(finding.sites);
    if (!found.empty() && !has_stacks_) {
      const bool has_host_work = std::ranges::count(found, "host_bound", &Finding::kind) > 0;
      result_.hint =
          fmt::format("To see the lines of source behind each finding{}, record with `kernlap run --stacks`.",
                      has_host_work ? ", and the functions that keep the host busy" : "");
    }
  }

  void add_warnings(const PathTotals& path) {
    std::vector<std::string>& warnings = result_.warnings;
    if (!has_work_) {
      const auto& rows = result_.findings.rows;
      if (std::ranges::none_of(rows, [](const auto& row) { return row[1] == Cell("failed_build"); }))
        warnings.emplace_back("No work was enqueued, so there is no device time to explain.");
    } else if (is_sampled_) {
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
    if (processes_ > 1 && !path.totals.empty()) {
      warnings.push_back(
          fmt::format("The critical path is that of {}, which ended last. Waits between processes are not seen, and "
                      "count as host time.",
                      path.process));
    }
  }

  const std::vector<WhatIf> what_ifs_;
  Explanation result_;
  LoopTally loops_;
  FindingSums findings_;
  std::array<CauseTimes, kPhaseCount> account_{};
  CauseTimes idle_{};
  std::map<Index, Use> uses_;
  std::map<Index, PathTotals> paths_;
  CommandNames names_;
  Nanoseconds saving_ = 0;
  std::size_t processes_ = 0;
  bool is_sampled_ = false;
  bool has_stacks_ = false;
  bool has_work_ = false;
};

}  // namespace

void Explanation::drop_build_logs() {
  for (std::vector<Cell>& row : findings.rows) row[findings.column("log")] = Cell();
}

std::unique_ptr<Gatherer<Explanation>> explainer(std::span<const WhatIf> what_ifs) {
  return std::make_unique<Explainer>(what_ifs);
}

}  // namespace kernlap::analysis
