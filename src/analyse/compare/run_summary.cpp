// Reduces a run to a typical time for each row, and a measure of how much that moved during the run.
#include "analyse/compare/run_summary.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analyse/account/dependencies.hpp"
#include "analyse/account/loop_tally.hpp"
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
struct Launches {
  Series times;
  double unsampled = 0;  ///< How many more there were.
};

/// Of the steady state, or of all the rest.
struct Part {
  /// In a sampled trace each cl_kernel has its own, as it does in a report.
  std::map<std::string, std::map<std::uint32_t, Launches>> series;
  double count = 0;
  double stays = 0;
};

struct Gathered {
  RunSummary::Row row;
  bool on_gpu = true;
  bool has_untimed_calls = false;
  std::array<Part, 2> parts;
};

RunSummary::Row summarise_row(Gathered gathered) {
  constexpr double kMostMissing = 0.01;
  RunSummary::Row row = std::move(gathered.row);
  if (gathered.has_untimed_calls) row.total.reset();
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
      if (series.times.count() == 0) {
        own_missing += series.unsampled;
        continue;
      }
      const Typical typical = series.times.typical(gathered.on_gpu);
      const double count = static_cast<double>(series.times.count()) + series.unsampled;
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

constexpr std::size_t kMostSeries = 1024;

/// In a stream, the keys that come after a map is full share one entry.
template <class Map>
auto bounded_key(const Map& map, typename Map::key_type key, const Process& process) {
  return !process.slice.is_streamed || map.size() < kMostSeries || map.contains(key) ? key : typename Map::key_type();
}

class RowGatherer {
 public:
  /// Without a subject, the rows are the kernels and the transfers.
  RowGatherer(std::optional<Subject> subject, const Split& split) : subject_(subject), split_(split) {}

  RunSummary::Rows rows() && {
    RunSummary::Rows rows;
    for (auto& [name, gathered] : rows_) {
      for (std::size_t part = 0; part < gathered.parts.size(); ++part)
        gathered.parts.at(part).stays = stays_[name].at(part);
      rows[name] = summarise_row(std::move(gathered));
    }
    return rows;
  }

  void add(const ProcessRun& run) {
    const Process& process = run.process;
    const bool is_streamed = process.slice.is_streamed;
    const auto add_host = [&](const std::string& name, Nanoseconds time, std::optional<Nanoseconds> total,
                              std::int64_t count = 1) {
      if (!run.holds(time)) return;
      Gathered& gathered = rows_[name];
      gathered.on_gpu = false;
      gathered.row.count = add_saturating(gathered.row.count, count);
      gathered.row.total = add_saturating(gathered.row.total.value_or(0), total.value_or(0));
      gathered.has_untimed_calls |= !total;
      Part& part = gathered.parts[run.phase_at(time) == kSteady ? 1 : 0];
      part.count += static_cast<double>(count);
      Launches& series = part.series[""][0];
      total ? series.times.add(*total / count, false, is_streamed)
            : void(series.unsampled += static_cast<double>(count));
    };
    switch (subject_.value_or(Subject::kernel)) {
      case Subject::api:
        for (Index index = 0; index < process.calls.size(); ++index) {
          const timeline::Call& call = process.calls[index];
          const timeline::FoldedCalls* fold = process.folded(index);
          add_host(process.functions[call.function], call.begin, fold != nullptr ? fold->total : call.end - call.begin,
                   fold != nullptr ? fold->count : 1);
        }
        for (const timeline::UntimedCalls& calls : process.untimed_calls)
          add_host(process.functions[calls.function], calls.time, {}, calls.count);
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

 private:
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
    Launches* series;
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
      if (!process.slice.is_streamed || gathered.row.sizes.size() < kMostSeries)
        gathered.row.sizes.insert(is_own_row ? size_text(process, command) : variant);
      if (subject_ == Subject::site && process.has_stacks()) {
        gathered.row.site = *process.site_of(command);
        gathered.row.commands.emplace(process.name_of(command));
      }
      Part& part = gathered.parts[is_steady ? 1 : 0];
      auto& family = part.series[bounded_key(part.series, variant, process)];
      targets.push_back({&gathered, &part, &family[bounded_key(family, sampled_kernel(process, command), process)],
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
        series->times.add(command.duration, gathered->on_gpu, process.slice.is_streamed, command.arguments);
      }
    }
  }

  void add_stays(const ProcessRun& run) {
    std::map<std::pair<Index, bool>, double> stays;
    for (const timeline::Span& span : run.process.spans) {
      const Nanoseconds time = std::max(span.begin, span.end - 1);
      // A stay that ends after its last command has still belongs to that command's phase.
      const bool is_steady = run.phase_at(time) >= kSteady || run.all_iterations().steady.empty();
      const Interval asked = run.asked_window();
      if (run.holds(time) || (run.holds(span.begin) && time >= asked.end)) ++stays[{span.label, is_steady}];
    }
    for (const auto& [key, count] : stays) stays_[run.process.path_of(key.first)].at(key.second ? 1 : 0) += count;
  }

  const std::optional<Subject> subject_;
  const Split split_;
  std::map<std::string, Gathered> rows_;
  std::map<std::string, std::array<double, 2>> stays_;  ///< As the parts of a row.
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

/// `beside_loops` is the recorded time that lies in no iteration.
void add_totals(LoopTally& loops, Nanoseconds beside_loops, bool on_gpu, RunSummary& summary) {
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

  auto wall = static_cast<double>(beside_loops);
  double in_iterations = 0;
  double left_out = 0;
  error = 0;
  RunSummary::Row iteration;
  for (auto& [number, loop] : loops.loops()) {
    if (!loop.pauses.empty()) summary.pause = std::max(summary.pause, std::optional(loop.pauses.median()));
    if (loop.periods.count() == 0) continue;
    // Two runs may have had different luck at the start, and that must not pass for a difference in their length.
    const std::size_t count = loop.latencies.count() + loop.slow_starts;
    const Typical period = loop.periods.typical(false);
    const double time = period.mean * static_cast<double>(count);
    wall += time;
    in_iterations += time;
    error += time * period.error.value_or(kCpuNoise / 2);
    left_out += time * period.left_out;
    summary.iterations += static_cast<double>(count);
    summary.steady_iterations += static_cast<double>(loop.latencies.count());
    iteration.count += loop.periods.count();
    iteration.sizes.insert(counted(loop.commands, "command"));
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
  if (loops.wall() > 0)
    summary.totals["run"] = single(static_cast<double>(loops.wall()), noise_of(static_cast<double>(loops.wall())));
}

class Summariser : public Gatherer<RunSummary> {
 public:
  Summariser(Subject subject, const Split& split) : subject_(subject), rows_(subject, split) {}

  RunSummary finish() override {
    summary_.rows = std::move(rows_).rows();
    summary_.commands = std::move(commands_).rows();
    Nanoseconds beside_loops = loops_.length_of(kSteady) > 0 ? without_loops_ : recorded_;
    for (const auto& [number, time] : after_loops_) beside_loops = add_saturating(beside_loops, time);
    add_totals(loops_, beside_loops, on_gpu_, summary_);
    return std::move(summary_);
  }

 private:
  void add(const Run& run) override {
    if (subject_ == Subject::site) require_stacks(run.timeline);
    summary_.warnings = run.timeline.warnings;
    Fold::add(run);
  }

  void add_process(const ProcessRun& part) override {
    rows_.add(part);
    commands_.add(part);
    loops_.add(part);
    summary_.clocks.add(part);
    on_gpu_ &= part.is_on_gpu();
    summary_.launches += static_cast<double>(std::ranges::count_if(part.process.commands, [&](const Command& command) {
      return timeline::is_launch(command.work) && part.holds(command) &&
             part.phase_at(part.time_of(command)) == kSteady;
    }));
    for (const timeline::Device& device : part.process.devices) {
      summary_.devices.insert(device.name);
      summary_.drivers.insert(device.platform + ' ' + device.driver_version);
    }
    const Cover pauses = cover_of(part.process.pauses);
    const auto recorded = [&](const Interval& time) { return time.length() - pauses.overlap(time); };
    recorded_ = add_saturating(recorded_, recorded(part.window()));
    if (periods_of(part.process, part.iterations_with_previous()).empty()) {
      without_loops_ = add_saturating(without_loops_, recorded(part.phase(kSteady)));
    } else {
      after_loops_[part.number] = recorded({part.iterations().back().end, part.phase(kSteady).end});
    }
  }

  const Subject subject_;
  RowGatherer rows_;
  RowGatherer commands_{{}, {}};
  LoopTally loops_;
  RunSummary summary_;
  bool on_gpu_ = true;
  Nanoseconds recorded_ = 0;
  Nanoseconds without_loops_ = 0;  ///< Of the steady state.
  std::map<Index, Nanoseconds> after_loops_;
};

}  // namespace

std::unique_ptr<Gatherer<RunSummary>> run_summariser(Subject subject, const Split& split) {
  if (subject == Subject::gap)
    throw Error("gaps cannot be compared. Use --by site, or `kernlap report --by gap` on each.");
  return std::make_unique<Summariser>(subject, split);
}

}  // namespace kernlap::analysis
