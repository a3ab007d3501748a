#include "analyse/report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "analyse/account/dependencies.hpp"
#include "analyse/account/iterations.hpp"
#include "analyse/report/memory_report.hpp"
#include "analyse/report/rows.hpp"
#include "analyse/report/scope_reports.hpp"
#include "base/interval_union.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using timeline::Timeline;
using timeline::Work;

/// Calls `count(row, process, command)` for each command that is `wanted`.
template <class Row, class Wanted, class Count>
Rows<Row> rows_of_commands(const Timeline& timeline, const Split& split, Wanted wanted, Count count) {
  Rows<Row> rows;
  for (const Process& process : timeline.processes) {
    rows.begin_process();
    const Iterations iterations = split.phase ? find_iterations(process) : Iterations();
    for (const Command& command : process.commands) {
      if (!wanted(command.work)) continue;
      const timeline::Call& call = process.calls[command.call];
      const bool is_warm_up = iterations.is_warm_up(call.begin);
      count(rows.find({command.launch, call.function, command.queue, split.size ? command.bytes : 0, is_warm_up},
                      [&] { return command_name(process, command, split, is_warm_up); }),
            process, command);
    }
  }
  return rows;
}

Table by_kernel(const Timeline& timeline, const Split& split) {
  const auto wanted = timeline::is_launch;
  return rows_of_commands<Occurrences>(timeline, split, wanted, add).table({}, [](auto&) {
    return std::vector<Cell>();
  });
}

Table by_transfer(const Timeline& timeline, const Split& split) {
  struct Row : Occurrences {
    Work work{};
    std::int64_t bytes = 0;
    double timed_bytes = 0;
    double time = 0;
  };
  auto rows = rows_of_commands<Row>(timeline, split, timeline::is_transfer,
                                    [](Row& row, const Process& process, const Command& command) {
                                      add(row, process, command);
                                      row.work = command.work;
                                      row.bytes = add_saturating(row.bytes, command.bytes);
                                      row.timed_bytes += command.timed() ? static_cast<double>(command.bytes) : 0;
                                      row.time += command.timed() ? static_cast<double>(command.duration) : 0;
                                    });
  return rows.table(
      {{"kind", ""}, {"bytes", "bytes", Unit::bytes}, {"bytes_per_second", "rate", Unit::bytes_per_second}},
      [](const Row& row) {
        const bool sized = row.work != Work::unmap && row.work != Work::migrate;
        // A map may move no bytes at all.
        const bool has_rate = sized && row.work != Work::map && row.time > 0;
        return std::vector<Cell>{std::string(timeline::name_of(row.work)), sized ? Cell(row.bytes) : Cell(),
                                 has_rate ? Cell(row.timed_bytes / row.time * 1e9) : Cell()};
      });
}

Table by_api(const Timeline& timeline, const Split& split) {
  struct Row : Occurrences {
    std::int64_t errors = 0;
  };
  Rows<Row> rows;
  for (const Process& process : timeline.processes) {
    rows.begin_process();
    for (Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      Row& row =
          rows.find({call.function}, [&] { return qualified(process.functions[call.function], {}, process, split); });
      const timeline::FoldedCalls* fold = process.folded(index);
      fold != nullptr ? row.add_together({fold->count, fold->total, fold->shortest, fold->longest})
                      : row.add(call.end - call.begin);
      if (call.status != 0) row.errors = add_saturating(row.errors, fold != nullptr ? fold->count : 1);
    }
  }
  return rows.table({{"errors", "errors", Unit::count}}, [](const Row& row) { return std::vector<Cell>{row.errors}; });
}

Table by_queue(const Timeline& timeline) {
  struct Row : Occurrences {
    std::string device;
    bool out_of_order = false;
    std::int64_t kernels = 0;
    std::int64_t transfers = 0;
  };
  Rows<Row> rows;
  for (const Process& process : timeline.processes) {
    rows.begin_process();
    std::vector<Row*> row_of;
    for (const timeline::Queue& queue : process.queues) {
      const std::string device = device_name(process, queue.device);
      Row& row = rows.find({queue.id}, [&] {
        return qualified(fmt::format("queue {}", queue.id), {device}, process,
                         {.process = timeline.processes.size() > 1});
      });
      row.device = device;
      row.out_of_order = queue.out_of_order;
      row_of.push_back(&row);
    }
    for (const Command& command : process.commands) {
      Row& row = *row_of[command.queue];
      add(row, process, command);
      row.kernels += command.work == Work::kernel ? 1 : 0;
      row.transfers += timeline::is_transfer(command.work) ? 1 : 0;
    }
  }
  return rows.table(
      {{"device", ""}, {"out_of_order", ""}, {"kernels", "", Unit::count}, {"transfers", "", Unit::count}},
      [](const Row& row) { return std::vector<Cell>{row.device, row.out_of_order, row.kernels, row.transfers}; });
}

Table by_build(const Timeline& timeline, const Split& split) {
  struct Row : Occurrences {
    std::string options;
    std::int64_t errors = 0;
    std::int64_t with_callback = 0;
    std::set<std::string_view> kernels;
  };
  Rows<Row> rows;
  for (const Process& process : timeline.processes) {
    rows.begin_process();
    const auto row_of = [&](Index index) -> Row& {
      return rows.find({index}, [&] {
        const timeline::Build& build = process.builds[index];
        std::vector<std::string> step;
        if (process.functions[build.function] != "clBuildProgram") step.push_back(process.functions[build.function]);
        return qualified(program_name(build), step, process, split);
      });
    };
    for (Index index = 0; index < process.builds.size(); ++index) {
      const timeline::Build& build = process.builds[index];
      if (!build.duration) continue;
      Row& row = row_of(index);
      row.add(*build.duration);
      row.options = build.options;
      row.errors += build.status != 0 ? 1 : 0;
      row.with_callback += build.with_callback ? 1 : 0;
    }
    for (const timeline::Kernel& kernel : process.kernels) {
      if (kernel.build != kNone && process.builds[kernel.build].duration)
        row_of(kernel.build).kernels.insert(kernel.name);
    }
  }
  return rows.table(
      {{"options", ""}, {"kernels", "kernels"}, {"errors", "errors", Unit::count}, {"with_callback", "", Unit::count}},
      [](const Row& row) {
        return std::vector<Cell>{row.options, fmt::format("{}", fmt::join(row.kernels, ", ")), row.errors,
                                 row.with_callback};
      });
}

Report by_process(const Timeline& timeline) {
  StatisticsTable table({{"rank", "", Unit::count},
                         {"host"},
                         {"busy_ns", "busy", Unit::nanoseconds},
                         {"span_ns", "span", Unit::nanoseconds}});
  std::vector<double> busy_times;
  for (const Process& process : timeline.processes) {
    Occurrences commands;
    std::vector<std::pair<Nanoseconds, Nanoseconds>> intervals;
    for (const Command& command : process.commands) {
      if (is_work(command)) add(commands, process, command);
      if (is_timed_work(command) && !process.is_sampled())
        intervals.emplace_back(command.start, command.start + command.duration);
    }
    const Cell busy = commands.count > 0 && intervals.empty() ? Cell() : Cell(union_length(intervals));
    if (!intervals.empty()) busy_times.push_back(number_in(busy).value_or(0));
    table.add(process.label(), commands,
              {process.rank ? Cell(static_cast<std::int64_t>(*process.rank)) : Cell(), process.host, busy,
               process.end - process.begin});
  }
  const double mean = std::reduce(busy_times.begin(), busy_times.end()) / static_cast<double>(busy_times.size());
  Report report{"Processes, device time of their commands",
                std::move(table).finish(),
                {{{"imbalance", "the busiest is above the mean by", Unit::fraction},
                  mean > 0 ? Cell(std::ranges::max(busy_times) / mean - 1) : Cell()}}};
  for (const char* key : {"mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"})
    report.table.columns[report.table.column(key)].heading.clear();
  return report;
}

}  // namespace

Report report(const Timeline& timeline, Subject subject, const Split& split) {
  switch (subject) {
    case Subject::kernel: return {"Kernels, device time", by_kernel(timeline, split)};
    case Subject::layer: return {"Layers, device time of what they enqueued", by_layer(timeline, split)};
    case Subject::task: return {"CPU tasks, wall time", by_task(timeline, split)};
    case Subject::transfer: return {"Transfers, device time", by_transfer(timeline, split)};
    case Subject::api: return {"API calls, host time", by_api(timeline, split)};
    case Subject::queue: return {"Queues, device time of their commands", by_queue(timeline)};
    case Subject::build: return {"Builds, host time", by_build(timeline, split)};
    case Subject::process: return by_process(timeline);
    case Subject::memory: break;
  }
  return memory_report(timeline, split.process);
}

}  // namespace kernlap::analysis
