#include "analyse/report/overview.hpp"

#include <algorithm>
#include <map>

#include "analyse/account/dependencies.hpp"
#include "analyse/account/loop_tally.hpp"
#include "analyse/report/running_sums.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Process;

struct DeviceUse {
  std::int64_t commands = 0;
  std::int64_t timed = 0;
  std::int64_t moved = 0;
  bool is_sampled = false;
  bool has_work = false;  ///< With times.
  std::optional<Nanoseconds> error_bound;
  UnionLength busy;
};

Table dropped_table(const trace::DroppedTotals& totals) {
  Table table{{{"name", "name"},
               {"subject"},
               {"count", "count", Unit::count},
               {"timed", "timed", Unit::count},
               {"total_ns", "total", Unit::nanoseconds},
               {"min_ns", "min", Unit::nanoseconds},
               {"max_ns", "max", Unit::nanoseconds},
               {"estimated"}}};
  for (const auto& [key, sum] : totals) {
    const auto time = [&, timed = sum.timed](Nanoseconds value) { return timed > 0 ? Cell(value) : Cell(); };
    table.rows.push_back({key.second, key.first, sum.count, sum.timed, time(sum.total), time(sum.shortest),
                          time(sum.longest), sum.is_estimate});
  }
  std::ranges::stable_sort(table.rows, std::greater(), [](const auto& row) { return row[4]; });
  return table;
}

class OverviewGatherer : public Gatherer<Overview> {
 public:
  Overview finish() override {
    result_.processes.columns = {{"name"},
                                 {"pid", "", Unit::count},
                                 {"host"},
                                 {"rank", "", Unit::count},
                                 {"command_line"},
                                 {"exited"},
                                 {"loader"},
                                 {"attached_by"},
                                 {"collection_ns", "", Unit::nanoseconds},
                                 {"sample_one_in", "", Unit::count},
                                 {"title"}};
    for (auto& [number, row] : rows_) result_.processes.rows.push_back(std::move(row));
    result_.devices = device_table();
    result_.phases = loops_.phase_table();
    result_.iterations = loops_.iteration_table();
    result_.begin = std::min(span_.begin, span_.end);
    result_.span = span_.length();
    return std::move(result_);
  }

 private:
  void add(const Run& run) override {
    const timeline::Timeline& timeline = run.timeline;
    result_.warnings = timeline.warnings;
    result_.is_whole = run.selection.is_whole();
    result_.quantile_error = timeline.is_streamed() ? Durations::kQuantileError : 0;
    if (timeline.outline && timeline.outline->has_dropped && !result_.dropped)
      result_.dropped = dropped_table(timeline.outline->dropped);
    for (const ProcessRun& part : run.processes) {
      add_counts(part);
      add_row(part);
      add_devices(part, timeline.settled);
      loops_.add(part);
    }
  }

  void add_counts(const ProcessRun& part) {
    const Process& process = part.process;
    result_.is_sampled |= process.is_sampled();
    if (const Interval window = part.window(); window.begin <= window.end)
      span_ = {std::min(span_.begin, window.begin), std::max(span_.end, window.end)};
    result_.calls = add_saturating(result_.calls, part.count_calls());
    for (const timeline::FoldedCalls& fold : process.folded_calls) {
      if (part.holds(process.calls[fold.call].begin)) result_.calls = add_saturating(result_.calls, fold.count - 1);
    }
    for (const timeline::UntimedCalls& calls : process.untimed_calls) {
      if (part.holds(calls.time)) result_.calls = add_saturating(result_.calls, calls.count);
    }
  }

  void add_row(const ProcessRun& part) {
    const Process& process = part.process;
    Nanoseconds& collection = collection_times_[part.number];
    collection = add_saturating(collection, process.collection_time);
    Cell loader;
    Cell way;
    if (!process.loaders.empty()) {
      loader = process.loaders.front().path;
      way = std::string(process.loaders.front().way == trace::WayIn::layer ? "layer" : "interposer");
    }
    rows_[part.number] = {process.name,
                          static_cast<std::int64_t>(process.pid),
                          process.host,
                          process.rank ? Cell(static_cast<std::int64_t>(*process.rank)) : Cell(),
                          process.command_line,
                          process.exited,
                          loader,
                          way,
                          collection,
                          static_cast<std::int64_t>(process.sample_one_in),
                          process.title};
  }

  void add_devices(const ProcessRun& part, Nanoseconds settled) {
    const Process& process = part.process;
    std::vector<DeviceUse*> use_of;
    for (const timeline::Device& device : process.devices) {
      DeviceUse& use = uses_[{device.name, device.platform, device.driver_version}];
      use.error_bound = std::max(use.error_bound, device.clock.error_bound);
      use.is_sampled |= process.is_sampled();
      use.moved += static_cast<std::int64_t>(device.clock.moved);
      use_of.push_back(&use);
    }
    std::vector<std::vector<Interval>> intervals(use_of.size());
    const Interval window = part.window();
    for (const timeline::Command& command : process.commands) {
      const timeline::Index device = process.queues[command.queue].device;
      const bool is_held = part.holds(command);
      result_.commands += is_held ? 1 : 0;
      use_of[device]->commands += is_held ? 1 : 0;
      use_of[device]->timed += is_held && command.timed() ? 1 : 0;
      const Interval shown = window.within({command.start, command.end});
      if (is_timed_work(command) && (shown.length() > 0 || is_held)) intervals[device].push_back(shown);
    }
    for (std::size_t device = 0; device < intervals.size(); ++device) {
      use_of[device]->has_work |= !intervals[device].empty();
      if (!intervals[device].empty()) use_of[device]->busy.add(std::move(intervals[device]), settled);
    }
  }

  Table device_table() {
    Table table{{{"name"},
                 {"platform"},
                 {"driver_version"},
                 {"commands", "", Unit::count},
                 {"timed", "", Unit::count},
                 {"busy_ns", "", Unit::nanoseconds},
                 {"clock_error_ns", "", Unit::nanoseconds},
                 {"moved_commands", "", Unit::count}}};
    for (const auto& [key, use] : uses_) {
      if (use.commands == 0 && !use.has_work) continue;
      const std::optional<Nanoseconds> busy = use.busy.total();
      result_.is_crowded |= !busy;
      table.rows.push_back({key[0], key[1], key[2], use.commands, use.timed,
                            busy && use.has_work && !use.is_sampled ? Cell(*busy) : Cell(),
                            use.error_bound ? Cell(*use.error_bound) : Cell(), use.moved});
    }
    return table;
  }

  Overview result_;
  Interval span_{Blocker::kNever, 0};
  std::map<timeline::Index, std::vector<Cell>> rows_;
  std::map<timeline::Index, Nanoseconds> collection_times_;
  std::map<std::array<std::string, 3>, DeviceUse> uses_;
  LoopTally loops_;
};

}  // namespace

std::unique_ptr<Gatherer<Overview>> overview_gatherer() { return std::make_unique<OverviewGatherer>(); }

}  // namespace kernlap::analysis
