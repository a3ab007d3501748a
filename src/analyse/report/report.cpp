#include "analyse/report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "analyse/account/compiling.hpp"
#include "analyse/report/memory_report.hpp"
#include "analyse/report/rows.hpp"
#include "analyse/report/scope_reports.hpp"
#include "analyse/report/site_reports.hpp"
#include "base/interval_union.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using timeline::Work;

/// Calls `count(row, process, command)` for each command that is `wanted`.
template <class Row, class Wanted, class Count>
Rows<Row> rows_of_commands(const Run& run, const Split& split, Wanted wanted, Count count) {
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    for (const Command& command : process.commands) {
      if (!wanted(command.work) || !part.holds(command)) continue;
      const timeline::Call& call = process.calls[command.call];
      const Phase phase = split.phase ? part.phase_at(part.time_of(command)) : kSteady;
      Row& row = rows.find({command.launch, call.function, command.queue, split.size ? command.bytes : 0, phase,
                            split.site ? process.stack_of(command.call) : 0},
                           [&] { return command_name(process, command, split, phase); });
      count(row, process, command);
      if (!split.site) row.sites.add(process.site_of(command), command.timed() ? command.duration : 0);
    }
  }
  return rows;
}

struct KernelRow : Occurrences {
  std::set<std::pair<std::uint64_t, std::string_view>> programs;  ///< By source and options.
  std::set<std::pair<const Process*, Index>> variants;            ///< A kernel with its sizes.
  Nanoseconds first_launches = 0;                                 ///< Of each variant.
  Nanoseconds longest_later = 0;
  std::set<const KernelNeeds*> needs;

  void add_launch(const Process& process, const Command& command) {
    analysis::add(*this, process, command);
    if (command.launch == kNone || !command.timed()) return;
    if (!variants.emplace(&process, command.launch).second) {
      longest_later = std::max(longest_later, command.duration);
      return;
    }
    needs.insert(process.needs_of(command));
    first_launches = add_saturating(first_launches, command.duration);
    const Index kernel = process.launches[command.launch].kernel;
    if (const Index build = kernel != kNone ? process.kernels[kernel].build : kNone; build != kNone)
      programs.emplace(process.builds[build].source_hash, process.builds[build].options);
  }

  /// Empty unless all of its kernels agree.
  Cell need(std::uint64_t KernelNeeds::* which, bool may_be_zero) const {
    std::set<std::uint64_t> values;
    for (const KernelNeeds* known : needs) values.insert(known != nullptr ? known->*which : UINT64_MAX);
    if (values.size() != 1 || *values.begin() > INT64_MAX || (*values.begin() == 0 && !may_be_zero)) return {};
    return static_cast<std::int64_t>(*values.begin());
  }

  /// What would make the row mislead.
  std::string note() const {
    std::vector<std::string> notes;
    if (programs.size() > 1)
      notes.push_back(
          fmt::format("{} different programs have a kernel of this name: see --split options", programs.size()));
    const Nanoseconds usual_first = first_launches / std::max<Nanoseconds>(std::ssize(variants), 1);
    if (durations.size() >= 2 * variants.size() && longest_later > 0 && usual_first > kLongestLaunch &&
        usual_first / 5 > longest_later && first_launches > total().value_or(0) / 4) {
      notes.push_back(
          fmt::format("{} of it is the first launch{}, in which the driver may have compiled it: see --phase steady",
                      format_duration(first_launches), variants.size() > 1 ? " at each size" : ""));
    }
    return fmt::format("{}", fmt::join(notes, "; "));
  }
};

Table by_kernel(const Run& run, const Split& split) {
  auto rows = rows_of_commands<KernelRow>(run, split, timeline::is_launch, std::mem_fn(&KernelRow::add_launch));
  Table table = rows.table({}, [](const KernelRow&) { return std::vector<Cell>(); });
  // Last, so that the columns before them keep their places.
  table.columns.insert(table.columns.end(), {{"note"},
                                             {"local_bytes", "", Unit::bytes},
                                             {"private_bytes", "", Unit::bytes},
                                             {"largest_group", "", Unit::count},
                                             {"group_multiple", "", Unit::count},
                                             {"spill_bytes", "", Unit::bytes},
                                             {"registers", "", Unit::count}});
  for (std::vector<Cell>& cells : table.rows) {
    const KernelRow& row = rows.named(std::get<std::string>(cells.front()));
    cells.insert(cells.end(),
                 {row.note(), row.need(&KernelNeeds::local_bytes, true), row.need(&KernelNeeds::private_bytes, true),
                  row.need(&KernelNeeds::largest_group, false), row.need(&KernelNeeds::group_multiple, false),
                  row.need(&KernelNeeds::spill_bytes, false), row.need(&KernelNeeds::registers, false)});
  }
  return table;
}

Table by_transfer(const Run& run, const Split& split) {
  struct Row : Occurrences {
    Work work{};
    std::int64_t bytes = 0;
    double timed_bytes = 0;
    double time = 0;
  };
  auto rows = rows_of_commands<Row>(run, split, timeline::is_transfer,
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

Table by_api(const Run& run, const Split& split) {
  struct Row : Occurrences {
    std::int64_t errors = 0;
  };
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    for (Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      if (!part.holds(call.begin)) continue;
      Row& row = rows.find({call.function},
                           [&] { return RowName{process.functions[call.function]}.split_by(split, process); });
      const timeline::FoldedCalls* fold = process.folded(index);
      fold != nullptr ? row.add_together({fold->count, fold->total, fold->shortest, fold->longest})
                      : row.add(call.end - call.begin);
      if (const Index stack = process.stack_of(index); stack != kNone)
        row.sites.add(process.site_of(stack), call.end - call.begin);
      if (call.status != 0) row.errors = add_saturating(row.errors, fold != nullptr ? fold->count : 1);
    }
  }
  return rows.table({{"errors", "errors", Unit::count}}, [](const Row& row) { return std::vector<Cell>{row.errors}; });
}

Table by_queue(const Run& run) {
  struct Row : Occurrences {
    std::string device;
    bool out_of_order = false;
    std::int64_t kernels = 0;
    std::int64_t transfers = 0;
  };
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    std::vector<Row*> row_of;
    for (const timeline::Queue& queue : process.queues) {
      const std::string device = device_name(process, queue.device);
      Row& row = rows.find({queue.id}, [&] {
        RowName name{fmt::format("queue {}", queue.id), {{nullptr, device}}};
        if (run.processes.size() > 1) name.details.push_back({nullptr, process.label()});
        return name;
      });
      row.device = device;
      row.out_of_order = queue.out_of_order;
      row_of.push_back(&row);
    }
    for (const Command& command : process.commands) {
      if (!part.holds(command)) continue;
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

Table by_build(const Run& run, const Split& split) {
  struct Row : Occurrences {
    std::string options;
    std::int64_t errors = 0;
    std::int64_t with_callback = 0;
    std::set<std::string_view> kernels;
  };
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    const auto row_of = [&](Index index) -> Row& {
      return rows.find({index}, [&] {
        const timeline::Build& build = process.builds[index];
        RowName name{program_name(build)};
        if (process.functions[build.function] != "clBuildProgram")
          name.details.push_back({nullptr, process.functions[build.function]});
        return RowName(std::move(name).split_by(split, process));
      });
    };
    for (Index index = 0; index < process.builds.size(); ++index) {
      const timeline::Build& build = process.builds[index];
      if (!build.duration || !part.holds(build.begin)) continue;
      Row& row = row_of(index);
      row.add(*build.duration);
      row.sites.add(process.site_of(build.stack), *build.duration);
      row.options = build.options;
      row.errors += build.status != 0 ? 1 : 0;
      row.with_callback += build.with_callback ? 1 : 0;
    }
    for (const timeline::Kernel& kernel : process.kernels) {
      if (kernel.build != kNone && process.builds[kernel.build].duration &&
          part.holds(process.builds[kernel.build].begin))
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

Report by_process(const Run& run) {
  StatisticsTable table({{"rank", "", Unit::count},
                         {"host"},
                         {"busy_ns", "busy", Unit::nanoseconds},
                         {"span_ns", "span", Unit::nanoseconds}});
  std::vector<double> busy_times;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    Occurrences commands;
    std::vector<std::pair<Nanoseconds, Nanoseconds>> intervals;
    for (const Command& command : process.commands) {
      if (is_work(command) && part.holds(command)) add(commands, process, command);
      if (is_timed_work(command) && !process.is_sampled()) {
        const Interval shown = part.window().within({command.start, command.end});
        intervals.emplace_back(shown.begin, shown.end);
      }
    }
    const Cell busy = commands.count > 0 && intervals.empty() ? Cell() : Cell(union_length(intervals));
    if (!intervals.empty()) busy_times.push_back(number_in(busy).value_or(0));
    table.add(process.label(), commands,
              {process.rank ? Cell(static_cast<std::int64_t>(*process.rank)) : Cell(), process.host, busy,
               part.window().length()});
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

Report report(const Run& run, Subject subject, const Split& split) {
  if (subject == Subject::site || subject == Subject::gap || split.site) require_stacks(run.timeline);
  switch (subject) {
    case Subject::site: return by_site(run, split);
    case Subject::gap: return by_gap(run, split);
    case Subject::kernel: return {"Kernels, device time", by_kernel(run, split)};
    case Subject::layer: return {"Layers, device time of what they enqueued", by_layer(run, split)};
    case Subject::task: return {"CPU tasks, wall time", by_task(run, split)};
    case Subject::transfer: return {"Transfers, device time", by_transfer(run, split)};
    case Subject::api: return {"API calls, host time", by_api(run, split)};
    case Subject::queue: return {"Queues, device time of their commands", by_queue(run)};
    case Subject::build: return {"Builds, host time", by_build(run, split)};
    case Subject::process: return by_process(run);
    case Subject::memory: break;
  }
  return memory_report(run, split.process);
}

}  // namespace kernlap::analysis
