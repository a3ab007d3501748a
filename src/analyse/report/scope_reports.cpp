#include "analyse/report/scope_reports.hpp"

#include <algorithm>

#include "analyse/report/rows.hpp"
#include "trace/facts.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

struct Layer : Occurrences {
  std::int64_t calls = 0;
  Nanoseconds host_time = 0;
  Occurrences own;  ///< Without its children's.
  std::map<std::string, std::string> facts;
};

std::vector<Cell> further_cells(const Layer& layer) {
  std::vector<std::string> facts;
  facts.reserve(layer.facts.size());
  for (const auto& [key, value] : layer.facts) facts.push_back(fmt::format("{}={}", key, value));
  const std::optional<Nanoseconds> own_time = layer.own.total();
  const bool is_known =
      layer.count == 0 || (!layer.durations.empty() && (own_time || layer.own.strata.unsampled() == 0));
  return {is_known ? Cell(own_time.value_or(0)) : Cell(), layer.calls, layer.calls > 0 ? Cell(layer.host_time) : Cell(),
          fmt::format("{}", fmt::join(facts, ", "))};
}

}  // namespace

Table by_layer(const Run& run, const Split& split) {
  Rows<Layer> rows;
  Occurrences all;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    const auto layer_of = [&](Index label, Nanoseconds time) -> Layer& {
      const Phase phase =
          split.phase && part.phase_at(time) <= kWarmUp && !part.all_iterations().steady.empty() ? kWarmUp : kSteady;
      return rows.find({label, phase}, [&] {
        return RowName{label != kNone ? process.path_of(label) : kNoScope}.split_by(split, process, phase);
      });
    };
    for (const timeline::Span& span : process.spans) {
      if (!part.holds(std::max(span.begin, span.end - 1))) continue;
      Layer& layer = layer_of(span.label, span.end - 1);
      ++layer.calls;
      layer.host_time = add_saturating(layer.host_time, span.end - span.begin);
    }
    for (Index index = 0; index < process.commands.size(); ++index) {
      const timeline::Command& command = process.commands[index];
      if (command.work == trace::Work::marker || command.work == trace::Work::barrier || !part.holds(command)) continue;
      add(all, process, command);
      const Nanoseconds time = part.time_of(command);
      Layer& own = layer_of(command.scope, time);
      add(own.own, process, command);
      if (command.scope == kNone) add(own, process, command);
      process.for_each_scope(index, [&](Index label) { add(layer_of(label, time), process, command); });
    }
    for (Index label = 0; label < process.labels.size(); ++label) {
      if (process.labels[label].name == trace::fact::kModelLabel) continue;
      for (const auto& [key, value] : process.labels[label].facts) layer_of(label, process.end).facts[key] = value;
    }
  }
  Table table = rows.table({{"self_ns", "self", Unit::nanoseconds},
                            {"calls", "", Unit::count},
                            {"host_ns", "host", Unit::nanoseconds},
                            {"data", "data"}},
                           further_cells, all.total().value_or(0));
  for (const char* key : {"median_ns", "p99_ns", "min_ns"}) table.columns[table.column(key)].heading.clear();
  // Each layer comes just before those inside it.
  std::ranges::sort(table.rows, {}, [](const auto& row) {
    std::string path = std::get<std::string>(row.front());
    std::ranges::replace(path, '/', '\0');
    return path;
  });
  return table;
}

Table by_task(const Run& run, const Split& split) {
  struct Row : Occurrences {
    std::int64_t pieces = 0;
    Nanoseconds piece_time = 0;
  };
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    for (const timeline::Task& task : process.tasks) {
      if (!part.holds(task.begin)) continue;
      Row& row = rows.find({task.scope, task.name}, [&] {
        return RowName{process.path_of(task.scope, process.labels[task.name].name)}.split_by(split, process);
      });
      if (task.is_piece) {
        ++row.pieces;
        row.piece_time = add_saturating(row.piece_time, task.end - task.begin);
      } else {
        row.add(task.end - task.begin);
      }
    }
  }
  return rows.table({{"pieces", "", Unit::count}, {"pieces_ns", "", Unit::nanoseconds}}, [](const Row& row) {
    return std::vector<Cell>{row.pieces, row.pieces > 0 ? Cell(row.piece_time) : Cell()};
  });
}

}  // namespace kernlap::analysis
