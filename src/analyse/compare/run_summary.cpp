// Reduces a run to a typical time for each row, and a measure of how much that moved during the run.
#include "analyse/compare/run_summary.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analyse/account/dependencies.hpp"
#include "analyse/report/names.hpp"
#include "analyse/report/site_reports.hpp"
#include "analyse/table/typical.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

// How far two identical runs may differ, in nanoseconds: see docs/diff.md.
constexpr double kLeastGpuChange = 1000;
constexpr double kLeastCpuChange = 5000;
constexpr double kLeastWallChange = 1'000'000;

/// The launches of one kernel at one size, in the order of time.
struct Series {
  std::vector<Nanoseconds> durations;
  std::vector<std::uint32_t> arguments;
  double unsampled = 0;  ///< How many more there were.
};

/// Of the steady state, or of all the rest.
struct Part {
  /// In a sampled trace each cl_kernel has its own, as it does in a report.
  std::map<std::string, std::map<std::uint32_t, Series>> series;
  double count = 0;
  double stays = 0;
};

struct Gathered {
  RunSummary::Row row;
  bool on_gpu = true;
  std::array<Part, 2> parts;
};

RunSummary::Row summarise_row(Gathered gathered) {
  constexpr double kMostMissing = 0.01;
  RunSummary::Row row = std::move(gathered.row);
  const auto& [rest, steady] = gathered.parts;
  const bool by_stay = rest.stays + steady.stays > 0;
  row.units = by_stay ? rest.stays + steady.stays : rest.count + steady.count;
  row.steady_units = by_stay ? steady.stays : steady.count;
  row.noise = gathered.on_gpu ? kGpuNoise : kCpuNoise;
  row.least_change = gathered.on_gpu ? kLeastGpuChange : kLeastCpuChange;

  const Part& part = steady.series.empty() ? rest : steady;
  double total = 0;
  double covered = 0;
  double missing = 0;
  double error = 0;
  double with_error = 0;
  for (const auto& [variant, family] : part.series) {
    double own_total = 0;
    double own_covered = 0;
    double own_missing = 0;
    for (const auto& [route, series] : family) {
      if (series.durations.empty()) {
        own_missing += series.unsampled;
        continue;
      }
      const Typical typical = typical_of(series.durations, gathered.on_gpu, series.arguments);
      const double count = static_cast<double>(series.durations.size()) + series.unsampled;
      own_total += count * typical.mean;
      own_covered += count;
      error += count * typical.mean * typical.error.value_or(0);
      with_error += typical.error ? count * typical.mean : 0;
      row.left_out += count * typical.mean * typical.left_out;
    }
    if (own_covered > 0) total += own_total / own_covered * (own_covered + own_missing);
    (own_covered > 0 ? covered : missing) += own_covered + own_missing;
  }
  // A kernel and size that the lot never fell on leaves a hole. A small one is filled with the others' mean.
  if (covered == 0 || missing > kMostMissing * covered) return row;
  row.typical = total / covered * (part.stays > 0 ? (covered + missing) / part.stays : 1);
  if (total > 0) row.left_out /= total;
  if (2 * with_error > total) row.error = error / with_error;
  return row;
}

std::uint32_t sampled_kernel(const Process& process, const Command& command) {
  return process.is_sampled() && command.launch != kNone ? command.route : 0;
}

class RowGatherer {
 public:
  /// Without a subject, the rows are the kernels and the transfers.
  RowGatherer(std::optional<Subject> subject, const Split& split) : subject_(subject), split_(split) {}

  RunSummary::Rows rows(const Run& run) && {
    for (const ProcessRun& part : run.processes) add(part);
    RunSummary::Rows rows;
    for (auto& [name, gathered] : rows_) rows[name] = summarise_row(std::move(gathered));
    return rows;
  }

 private:
  void add(const ProcessRun& run) {
    const Process& process = run.process;
    const auto add_host = [&](const std::string& name, Nanoseconds time, Nanoseconds total, std::int64_t count = 1) {
      if (!run.holds(time)) return;
      Gathered& gathered = rows_[name];
      gathered.on_gpu = false;
      gathered.row.count = add_saturating(gathered.row.count, count);
      gathered.row.total = add_saturating(gathered.row.total.value_or(0), total);
      Part& part = gathered.parts[run.phase_at(time) == kSteady ? 1 : 0];
      part.count += static_cast<double>(count);
      part.series[""][0].durations.push_back(total / count);
    };
    switch (subject_.value_or(Subject::kernel)) {
      case Subject::api:
        for (Index index = 0; index < process.calls.size(); ++index) {
          const timeline::Call& call = process.calls[index];
          const timeline::FoldedCalls* fold = process.folded(index);
          add_host(process.functions[call.function], call.begin, fold != nullptr ? fold->total : call.end - call.begin,
                   fold != nullptr ? fold->count : 1);
        }
        break;
      case Subject::task:
        for (const timeline::Task& task : process.tasks) {
          if (!task.is_piece)
            add_host(process.path_of(task.scope, process.labels[task.name].name), task.begin, task.end - task.begin);
        }
        break;
      case Subject::build:
        for (const timeline::Build& build : process.builds) {
          if (build.duration) add_host(program_name(build), build.begin, *build.duration);
        }
        break;
      case Subject::memory:
        for (const timeline::Allocation& allocation : process.allocations) {
          if (allocation.created)
            add_host(std::string(name_of(allocation.storage)), *allocation.created, allocation.duration);
        }
        break;
      default: add_commands(run);
    }
    if (subject_ == Subject::layer) add_stays(run);
  }

  std::vector<std::string> rows_of(const Process& process, Index index) const {
    const Command& command = process.commands[index];
    if (subject_ == Subject::queue) return {fmt::format("queue {}", process.queues[command.queue].id)};
    if (subject_ == Subject::process) return {process.rank ? fmt::format("rank {}", *process.rank) : process.name};
    if (subject_ == Subject::site)
      return {process.has_stacks() ? process.site_of(command)->text() : timeline::Frame().text()};
    if (subject_ == Subject::layer) {
      std::vector<std::string> paths(command.scope == kNone ? 1 : 0, kNoScope);
      process.for_each_scope(index, [&](Index label) { paths.push_back(process.path_of(label)); });
      return paths;
    }
    if ((subject_ == Subject::kernel && !timeline::is_launch(command.work)) ||
        (subject_ == Subject::transfer && !timeline::is_transfer(command.work)))
      return {};
    return {command_name(process, command, split_).text()};
  }

  struct Target {
    Gathered* gathered;
    Part* part;
    Series* series;
    std::uint64_t variant_hash;
  };

  std::vector<Target> targets_of(const Process& process, Index index, bool is_steady) {
    const Command& command = process.commands[index];
    const std::string variant = command_name(process, command, {.size = true}).text();
    const bool is_own_row = !subject_ || subject_ == Subject::kernel || subject_ == Subject::transfer;
    std::vector<Target> targets;
    for (const std::string& name : rows_of(process, index)) {
      Gathered& gathered = rows_[name];
      gathered.on_gpu &= process.device_of(command).is_gpu;
      gathered.row.sizes.insert(is_own_row ? size_text(process, command) : variant);
      if (subject_ == Subject::site && process.has_stacks()) {
        gathered.row.site = *process.site_of(command);
        gathered.row.commands.emplace(process.name_of(command));
      }
      Part& part = gathered.parts[is_steady ? 1 : 0];
      targets.push_back({&gathered, &part, &part.series[variant][sampled_kernel(process, command)],
                         std::hash<std::string>()(variant)});
    }
    return targets;
  }

  void add_commands(const ProcessRun& run) {
    constexpr std::size_t kMostSettings = 4096;
    const Process& process = run.process;
    // Names are slow to build for every command.
    std::map<std::pair<std::array<std::uint64_t, 8>, std::vector<Index>>, std::vector<Target>> targets;
    for (const Index index : enqueue_order(process)) {
      const Command& command = process.commands[index];
      if (!is_work(command) || !run.holds(command)) continue;
      const bool is_steady = run.phase_at(run.time_of(command)) == kSteady;
      std::vector<Index> further_scopes;
      for (const auto& overlap : std::ranges::equal_range(process.overlaps, index, {}, &timeline::Overlap::command))
        further_scopes.push_back(overlap.label);
      const auto [entry, is_new] = targets.try_emplace(
          {{command.launch, process.calls[command.call].function, command.queue, command.bytes, command.scope,
            is_steady, sampled_kernel(process, command), process.stack_of(command.call)},
           further_scopes});
      if (is_new) entry->second = targets_of(process, index, is_steady);
      for (const auto& [gathered, part, series, variant_hash] : entry->second) {
        RunSummary::Row& row = gathered->row;
        ++row.count;
        ++part->count;
        const std::uint64_t setting = variant_hash + command.arguments;
        if (is_steady && (command.launch == kNone || command.arguments != 0) &&
            (row.settings.size() < kMostSettings || row.settings.contains(setting)))
          ++row.settings[setting];
        if (command.timing == timeline::Timing::unsampled) ++series->unsampled;
        if (!command.timed()) continue;
        if (!process.is_sampled()) row.total = add_saturating(row.total.value_or(0), command.duration);
        series->durations.push_back(command.duration);
        series->arguments.push_back(command.arguments);
      }
    }
  }

  void add_stays(const ProcessRun& run) {
    std::map<std::pair<Index, bool>, double> stays;
    for (const timeline::Span& span : run.process.spans) {
      const Nanoseconds time = std::max(span.begin, span.end - 1);
      // A stay that ends after its last command has still belongs to that command's phase.
      const bool is_steady = run.phase_at(time) >= kSteady || run.all_iterations().steady.empty();
      if (run.holds(time) || run.holds(span.begin)) ++stays[{span.label, is_steady}];
    }
    for (const auto& [key, count] : stays) {
      if (const auto row = rows_.find(run.process.path_of(key.first)); row != rows_.end())
        row->second.parts[key.second ? 1 : 0].stays += count;
    }
  }

  const std::optional<Subject> subject_;
  const Split split_;
  std::map<std::string, Gathered> rows_;
};

RunSummary::Row single(double time, double noise) {
  return {.count = 1,
          .total = std::llround(std::min(time, 9e18)),
          .units = 1,
          .steady_units = 1,
          .typical = time,
          .noise = noise,
          .least_change = kLeastWallChange};
}

void add_totals(const Run& run, RunSummary& summary) {
  const bool on_gpu = std::ranges::all_of(run.processes, &ProcessRun::is_on_gpu);
  RunSummary::Row device = single(0, on_gpu ? kGpuNoise : kCpuNoise);
  double error = 0;
  for (const auto& [name, row] : summary.commands) {
    *device.typical += row.typical.value_or(0) * row.steady_units;
    error += row.typical.value_or(0) * row.steady_units * row.error.value_or(row.noise / 2);
  }
  device.least_change = kLeastCpuChange;
  if (*device.typical > 0) device.error = error / *device.typical;
  const auto noise_of = [&](double wall) {
    return on_gpu
               ? std::hypot(kGpuNoise, kNoiseOfHostBesideGpu * std::max(1 - *device.typical / std::max(wall, 1.0), 0.0))
               : kCpuNoise;
  };

  double wall = 0;
  double in_iterations = 0;
  double left_out = 0;
  error = 0;
  RunSummary::Row iteration;
  for (const ProcessRun& part : run.processes) {
    const Interval steady = run.length_of(kSteady) > 0 ? part.phase(kSteady) : part.window();
    const std::span<const Interval> iterations = part.iterations();
    const std::vector<Nanoseconds> periods = periods_of(part.process, iterations);
    const Cover pauses = cover_of(part.process.pauses);
    const Interval rest{periods.empty() ? steady.begin : iterations.back().end, steady.end};
    wall += static_cast<double>(rest.length() - pauses.overlap(rest));
    if (periods.empty()) continue;
    // Two runs may have had different luck at the start, and that must not pass for a difference in their length.
    const std::size_t count =
        iterations.size() +
        (iterations.data() == part.all_iterations().steady.data() ? part.all_iterations().slow_starts : 0);
    const Typical period = typical_of(periods, false);
    const double time = period.mean * static_cast<double>(count);
    wall += time;
    in_iterations += time;
    error += time * period.error.value_or(kCpuNoise / 2);
    left_out += time * period.left_out;
    summary.iterations += static_cast<double>(count);
    summary.steady_iterations += static_cast<double>(iterations.size());
    iteration.count += std::ssize(periods);
    iteration.sizes.insert(counted(part.all_iterations().commands, "command"));
  }
  const double with_slow_starts = summary.iterations > 0 ? summary.iterations / summary.steady_iterations : 1;
  *device.typical *= with_slow_starts;
  device.total = std::llround(std::min(*device.typical, 9e18));
  summary.launches *= with_slow_starts;
  RunSummary::Row total = single(wall, noise_of(wall));
  if (2 * in_iterations > wall) total.error = error / in_iterations;
  if (wall > 0) total.left_out = left_out / wall;
  if (in_iterations > 0) {
    iteration.total = std::llround(std::min(in_iterations, 9e18));
    iteration.units = iteration.steady_units = summary.iterations;
    iteration.typical = in_iterations / summary.iterations;
    iteration.error = error / in_iterations;
    iteration.noise = total.noise;
    iteration.least_change = kLeastWallChange / summary.iterations;
    summary.totals["iteration"] = iteration;
  }
  if (wall > 0) summary.totals["total"] = total;
  if (device.error) summary.totals["device"] = device;
  if (run.wall() > 0)
    summary.totals["run"] = single(static_cast<double>(run.wall()), noise_of(static_cast<double>(run.wall())));
}

}  // namespace

RunSummary summarise_run(const Run& run, Subject subject, const Split& split) {
  if (subject == Subject::gap)
    throw Error("gaps cannot be compared. Use --by site, or `kernlap report --by gap` on each.");
  if (subject == Subject::site) require_stacks(run.timeline);
  RunSummary summary{.rows = RowGatherer(subject, split).rows(run),
                     .commands = RowGatherer({}, {}).rows(run),
                     .warnings = run.timeline.warnings};
  for (const ProcessRun& part : run.processes) {
    summary.pause = std::max(summary.pause, pause_between(part.iterations()));
    summary.launches += static_cast<double>(std::ranges::count_if(part.process.commands, [&](const Command& command) {
      return timeline::is_launch(command.work) && part.phase(kSteady).holds(part.time_of(command));
    }));
    for (const timeline::Device& device : part.process.devices) {
      summary.devices.insert(device.name);
      summary.drivers.insert(device.platform + ' ' + device.driver_version);
    }
  }
  add_totals(run, summary);
  return summary;
}

}  // namespace kernlap::analysis
