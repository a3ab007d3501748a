// Reduces a run to a typical time for each row, and a measure of how much that moved during the run.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analyse/account/dependencies.hpp"
#include "analyse/account/iterations.hpp"
#include "analyse/compare/diff.hpp"
#include "analyse/report/names.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

/// Of the warm-up, or of the steady state.
struct Phase {
  /// In the order of time, for each kernel and size.
  std::map<std::string, std::vector<Nanoseconds>> durations;
  std::map<std::string, std::size_t> unsampled;  ///< How many more of each there were.
  std::int64_t stays = 0;
};

struct Sampled {
  std::int64_t count = 0;
  bool on_gpu = true;
  std::set<std::string> sizes;
  std::array<Phase, 2> phases;
};

/// On a CPU, other work only ever adds time, so the lower quartile is steadier than the median.
double location(std::span<const Nanoseconds> durations, bool on_gpu) {
  std::vector<Nanoseconds> values(durations.begin(), durations.end());
  if (on_gpu) return static_cast<double>(median(values));
  const auto quartile = values.begin() + (std::ssize(values) - 1) / 4;
  std::ranges::nth_element(values, quartile);
  return static_cast<double>(*quartile);
}

RunSummary::Row summarise_row(Sampled& sampled) {
  constexpr std::size_t kMostParts = 8;
  constexpr double kMostMissing = 0.01;
  RunSummary::Row row{.count = sampled.count, .on_gpu = sampled.on_gpu, .sizes = std::move(sampled.sizes)};
  const Phase& phase = sampled.phases[sampled.phases[1].durations.empty() ? 0 : 1];
  std::size_t count = 0;
  std::size_t parts = 1;
  for (const auto& [variant, durations] : phase.durations) {
    count += durations.size();
    parts = std::clamp(durations.size(), parts, kMostParts);
  }
  if (count == 0) return row;

  double total = 0;
  double weights = 0;
  std::vector<double> part_totals(parts);
  for (const auto& [variant, durations] : phase.durations) {
    const auto unsampled = phase.unsampled.find(variant);
    const auto weight =
        static_cast<double>(durations.size() + (unsampled != phase.unsampled.end() ? unsampled->second : 0));
    weights += weight;
    const double overall = location(durations, sampled.on_gpu);
    total += weight * overall;
    for (std::size_t part = 0; part < parts; ++part) {
      const std::size_t begin = part * durations.size() / parts;
      const std::span own = std::span(durations).subspan(begin, (part + 1) * durations.size() / parts - begin);
      part_totals[part] += weight * (own.empty() ? overall : location(own, sampled.on_gpu));
    }
  }
  // A kernel and size that the lot never fell on leaves a hole. A small one is filled with the others' mean.
  double missing = 0;
  for (const auto& [variant, unsampled] : phase.unsampled)
    missing += phase.durations.contains(variant) ? 0 : static_cast<double>(unsampled);
  if (missing > kMostMissing * weights) return row;
  row.typical = total / weights * (phase.stays > 0 ? (weights + missing) / static_cast<double>(phase.stays) : 1);
  if (parts < 3 || std::ranges::min(part_totals) <= 0) return row;

  // Neighbouring parts drift together, so only half of them count as independent. The spread is a median's, so that one
  // disturbed part does not hide a change in the rest.
  for (double& value : part_totals) value = std::abs(std::log(value / total));
  std::ranges::sort(part_totals);
  row.error = 1.4826 * part_totals[parts / 2] / std::sqrt(static_cast<double>(parts) / 2);
  return row;
}

class Sampler {
 public:
  Sampler(Subject subject, const Split& split) : subject_(subject), split_(split) {}

  void add(const Process& process, const Iterations& iterations) {
    process_ = &process;
    steady_from_ = iterations.steady.empty() ? 0 : iterations.steady.front().begin;
    switch (subject_) {
      case Subject::api:
        for (Index index = 0; index < process.calls.size(); ++index) {
          const timeline::Call& call = process.calls[index];
          const timeline::FoldedCalls* fold = process.folded(index);
          const std::string& name = process.functions[call.function];
          add_host(name, call.begin, fold != nullptr ? fold->total / fold->count : call.end - call.begin);
          if (fold != nullptr) rows_[name].count = add_saturating(rows_[name].count, fold->count - 1);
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
      default: add_commands();
    }
  }

  std::map<std::string, Sampled>& rows() { return rows_; }

 private:
  Phase& phase_at(Sampled& row, Nanoseconds time) const { return row.phases[time >= steady_from_ ? 1 : 0]; }

  void add_host(const std::string& name, Nanoseconds time, Nanoseconds duration) {
    Sampled& row = rows_[name];
    ++row.count;
    row.on_gpu = false;
    phase_at(row, time).durations[""].push_back(duration);
  }

  std::vector<std::string> rows_of(Index index) const {
    const Process& process = *process_;
    const Command& command = process.commands[index];
    switch (subject_) {
      case Subject::kernel:
        if (!timeline::is_launch(command.work)) return {};
        return {command_name(process, command, split_)};
      case Subject::transfer:
        if (!timeline::is_transfer(command.work)) return {};
        return {command_name(process, command, split_)};
      case Subject::queue: return {fmt::format("queue {}", process.queues[command.queue].id)};
      case Subject::process: return {process.rank ? fmt::format("rank {}", *process.rank) : process.name};
      default: break;
    }
    if (command.scope == kNone) return {kNoScope};
    std::vector<std::string> paths;
    process.for_each_scope(index, [&](Index label) { paths.push_back(process.path_of(label)); });
    return paths;
  }

  void add_commands() {
    const Process& process = *process_;
    using Targets = std::vector<std::tuple<Sampled*, std::vector<Nanoseconds>*, std::size_t*>>;
    std::map<std::pair<std::array<std::uint64_t, 6>, std::vector<Index>>, Targets>
        targets;  // Names are slow to build for every command.
    for (const Index index : enqueue_order(process)) {
      const Command& command = process.commands[index];
      const timeline::Call& call = process.calls[command.call];
      if (!is_work(command)) continue;
      const bool is_unsampled = command.timing == timeline::Timing::unsampled;
      const std::uint64_t state =
          (is_unsampled ? 4 : 0) + (call.begin >= steady_from_ ? 2 : 0) + (command.timed() ? 1 : 0);
      std::vector<Index> further_scopes;
      for (const auto& overlap : std::ranges::equal_range(process.overlaps, index, {}, &timeline::Overlap::command))
        further_scopes.push_back(overlap.label);
      const auto [entry, is_new] = targets.try_emplace(
          {{command.launch, call.function, command.queue, command.bytes, command.scope, state}, further_scopes});
      for (const std::string& name : is_new ? rows_of(index) : std::vector<std::string>()) {
        Sampled& row = rows_[name];
        const std::string variant = command_name(process, command, {.size = true});
        row.on_gpu &= process.device_of(command).is_gpu;
        row.sizes.insert(subject_ == Subject::kernel || subject_ == Subject::transfer ? size_text(process, command)
                                                                                      : variant);
        Phase& phase = phase_at(row, call.begin);
        entry->second.emplace_back(&row, command.timed() ? &phase.durations[variant] : nullptr,
                                   is_unsampled ? &phase.unsampled[variant] : nullptr);
      }
      for (const auto& [row, durations, unsampled] : entry->second) {
        if (unsampled != nullptr) ++*unsampled;
        ++row->count;
        if (durations != nullptr) durations->push_back(command.duration);
      }
    }
    if (subject_ != Subject::layer) return;
    std::map<std::pair<Index, bool>, std::int64_t> stays;
    for (const timeline::Span& span : process.spans) ++stays[{span.label, span.end > steady_from_}];
    for (const auto& [key, count] : stays) {
      if (const auto row = rows_.find(process.path_of(key.first)); row != rows_.end())
        row->second.phases[key.second ? 1 : 0].stays += count;
    }
  }

  const Subject subject_;
  const Split split_;
  const Process* process_ = nullptr;
  Nanoseconds steady_from_ = 0;
  std::map<std::string, Sampled> rows_;
};

/// It holds the host's work too, and so has a CPU's noise.
void add_periods(Sampled& periods, const Iterations& iterations) {
  periods.on_gpu = false;
  for (std::size_t index = 1; index < iterations.steady.size(); ++index) {
    ++periods.count;
    periods.sizes.insert(counted(iterations.commands, "command"));
    periods.phases[1].durations[""].push_back(iterations.steady[index].begin - iterations.steady[index - 1].begin);
  }
}

}  // namespace

RunSummary summarise_run(const timeline::Timeline& timeline, Subject subject, const Split& split) {
  RunSummary summary{.warnings = timeline.warnings};
  Sampler sampler(subject, split);
  Sampled periods;
  for (const Process& process : timeline.processes) {
    const Iterations iterations = find_iterations(process);
    summary.pause = std::max(summary.pause, iterations.pause());
    sampler.add(process, iterations);
    add_periods(periods, iterations);
    for (const timeline::Device& device : process.devices) {
      summary.devices.insert(device.name);
      summary.drivers.insert(device.platform + ' ' + device.driver_version);
    }
  }
  for (auto& [name, sampled] : sampler.rows()) summary.rows[name] = summarise_row(sampled);
  if (periods.count > 0) summary.iteration["iteration"] = summarise_row(periods);
  return summary;
}

}  // namespace kernlap::analysis
