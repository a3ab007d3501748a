#include "analyse/report/overview.hpp"

#include <algorithm>
#include <map>

#include "analyse/account/dependencies.hpp"
#include "base/interval_union.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Process;

struct DeviceUse {
  std::int64_t commands = 0;
  std::int64_t timed = 0;
  std::int64_t moved = 0;
  bool is_sampled = false;
  std::optional<Nanoseconds> error_bound;
  std::deque<std::pair<Nanoseconds, Nanoseconds>> intervals;

  /// The time in which at least one command ran.
  Cell busy() { return is_sampled || intervals.empty() ? Cell() : Cell(union_length(intervals)); }
};

Table device_table(const Run& run) {
  std::map<std::array<std::string, 3>, DeviceUse> uses;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    std::vector<DeviceUse*> use_of;
    for (const timeline::Device& device : process.devices) {
      DeviceUse& use = uses[{device.name, device.platform, device.driver_version}];
      use.error_bound = std::max(use.error_bound, device.clock.error_bound);
      use.is_sampled |= process.is_sampled();
      use.moved += static_cast<std::int64_t>(device.clock.moved);
      use_of.push_back(&use);
    }
    for (const timeline::Command& command : process.commands) {
      DeviceUse& use = *use_of[process.queues[command.queue].device];
      use.commands += part.holds(command) ? 1 : 0;
      use.timed += part.holds(command) && command.timed() ? 1 : 0;
      const Interval shown = part.window().within({command.start, command.end});
      if (is_timed_work(command) && (shown.length() > 0 || part.holds(command)))
        use.intervals.emplace_back(shown.begin, shown.end);
    }
  }
  Table table{{{"name"},
               {"platform"},
               {"driver_version"},
               {"commands", "", Unit::count},
               {"timed", "", Unit::count},
               {"busy_ns", "", Unit::nanoseconds},
               {"clock_error_ns", "", Unit::nanoseconds},
               {"moved_commands", "", Unit::count}}};
  for (auto& [key, use] : uses) {
    if (use.commands == 0 && use.intervals.empty()) continue;
    table.rows.push_back({key[0], key[1], key[2], use.commands, use.timed, use.busy(),
                          use.error_bound ? Cell(*use.error_bound) : Cell(), use.moved});
  }
  return table;
}

}  // namespace

Overview overview(const Run& run) {
  Overview result{.processes = {{{"name"},
                                 {"pid", "", Unit::count},
                                 {"host"},
                                 {"rank", "", Unit::count},
                                 {"command_line"},
                                 {"exited"},
                                 {"loader"},
                                 {"attached_by"},
                                 {"collection_ns", "", Unit::nanoseconds},
                                 {"sample_one_in", "", Unit::count},
                                 {"title"}}},
                  .devices = device_table(run),
                  .phases = run.phase_table(),
                  .iterations = run.iteration_table(),
                  .warnings = run.timeline.warnings};
  result.is_whole = run.selection.is_whole();
  Interval span{Blocker::kNever, 0};
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    result.is_sampled |= process.is_sampled();
    if (const Interval window = part.window(); window.begin <= window.end)
      span = {std::min(span.begin, window.begin), std::max(span.end, window.end)};
    result.calls +=
        std::ranges::count_if(process.calls, [&](const timeline::Call& call) { return part.holds(call.begin); });
    for (const timeline::FoldedCalls& fold : process.folded_calls) {
      if (part.holds(process.calls[fold.call].begin)) result.calls = add_saturating(result.calls, fold.count - 1);
    }
    result.commands +=
        std::ranges::count_if(process.commands, [&](const timeline::Command& command) { return part.holds(command); });
    Cell loader;
    Cell way;
    if (!process.loaders.empty()) {
      loader = process.loaders.front().path;
      way = std::string(process.loaders.front().way == trace::WayIn::layer ? "layer" : "interposer");
    }
    result.processes.rows.push_back({process.name, static_cast<std::int64_t>(process.pid), process.host,
                                     process.rank ? Cell(static_cast<std::int64_t>(*process.rank)) : Cell(),
                                     process.command_line, process.exited, loader, way, process.collection_time,
                                     static_cast<std::int64_t>(process.sample_one_in), process.title});
  }
  result.span = span.length();
  return result;
}

}  // namespace kernlap::analysis
