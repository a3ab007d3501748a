#include "analyse/report/overview.hpp"

#include <algorithm>
#include <map>

#include "analyse/account/dependencies.hpp"
#include "analyse/account/iterations.hpp"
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

Table device_table(const timeline::Timeline& timeline) {
  std::map<std::array<std::string, 3>, DeviceUse> uses;
  for (const Process& process : timeline.processes) {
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
      ++use.commands;
      if (!command.timed()) continue;
      ++use.timed;
      if (is_work(command)) use.intervals.emplace_back(command.start, command.start + command.duration);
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
    if (use.commands == 0) continue;
    table.rows.push_back({key[0], key[1], key[2], use.commands, use.timed, use.busy(),
                          use.error_bound ? Cell(*use.error_bound) : Cell(), use.moved});
  }
  return table;
}

}  // namespace

Overview overview(const timeline::Timeline& timeline) {
  Overview result{.processes = {{{"name"},
                                 {"pid", "", Unit::count},
                                 {"host"},
                                 {"rank", "", Unit::count},
                                 {"command_line"},
                                 {"exited"},
                                 {"loader"},
                                 {"attached_by"},
                                 {"collection_ns", "", Unit::nanoseconds},
                                 {"sample_one_in", "", Unit::count}}},
                  .devices = device_table(timeline),
                  .warnings = timeline.warnings};
  std::vector<Iterations> iterations;
  for (const Process& process : timeline.processes) {
    iterations.push_back(find_iterations(process));
    result.is_sampled |= process.is_sampled();
    result.span = std::max(result.span, process.end);
    result.calls = add_saturating(result.calls, process.call_count());
    result.commands += std::ssize(process.commands);
    Cell loader;
    Cell way;
    if (!process.loaders.empty()) {
      loader = process.loaders.front().path;
      way = std::string(process.loaders.front().way == trace::WayIn::layer ? "layer" : "interposer");
    }
    result.processes.rows.push_back({process.name, static_cast<std::int64_t>(process.pid), process.host,
                                     process.rank ? Cell(static_cast<std::int64_t>(*process.rank)) : Cell(),
                                     process.command_line, process.exited, loader, way, process.collection_time,
                                     static_cast<std::int64_t>(process.sample_one_in)});
  }
  result.iterations = iteration_table(timeline, iterations);
  return result;
}

}  // namespace kernlap::analysis
