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

class LayerReportGatherer : public RowReport<Layer> {
 public:
  using RowReport::RowReport;

  Report finish() override {
    Table table = rows_.table({{"self_ns", "self", Unit::nanoseconds},
                               {"calls", "", Unit::count},
                               {"host_ns", "host", Unit::nanoseconds},
                               {"data", "data"}},
                              further_cells, all_.total().value_or(0));
    table.hide({"median_ns", "p99_ns", "min_ns"});
    // Each layer comes just before those inside it.
    std::ranges::sort(table.rows, {}, [](const auto& row) {
      std::string path = std::get<std::string>(row.front());
      std::ranges::replace(path, '/', '\0');
      return path;
    });
    return {"Layers, device time of what they enqueued", std::move(table)};
  }

 private:
  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    std::vector<std::array<Layer*, 2>> known(process.labels.size() + 1);  // By label, and in the warm-up.
    const auto layer_of = [&](Index label, Nanoseconds time) -> Layer& {
      const Phase phase =
          split_.phase && part.phase_at(time) <= kWarmUp && !part.all_iterations().steady.empty() ? kWarmUp : kSteady;
      Layer*& layer = known[label != kNone ? label : known.size() - 1][phase == kWarmUp ? 1 : 0];
      if (layer != nullptr) return *layer;
      return *(layer = &rows_.find({label, phase}, [&] {
        return RowName{label != kNone ? process.path_of(label) : kNoScope}.split_by(split_, process, phase);
      }));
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
      analysis::add(all_, process, command);
      const Nanoseconds time = part.time_of(command);
      Layer& own = layer_of(command.scope, time);
      analysis::add(own.own, process, command);
      if (command.scope == kNone) analysis::add(own, process, command);
      process.for_each_scope(index, [&](Index label) { analysis::add(layer_of(label, time), process, command); });
    }
    for (const timeline::Member& member : process.members) {
      const timeline::Command& buffer = process.commands[member.command];
      for (Index label = member.scope; label != kNone && part.holds(buffer); label = process.labels[label].parent)
        layer_of(label, part.time_of(buffer)).add_untimed();
    }
    for (Index label = 0; label < process.labels.size(); ++label) {
      if (process.labels[label].name == trace::fact::kModelLabel) continue;
      for (const auto& [key, value] : process.labels[label].facts) layer_of(label, process.end).facts[key] = value;
    }
  }

  Occurrences all_;
};

struct TaskRow : Occurrences {
  std::int64_t pieces = 0;
  Nanoseconds piece_time = 0;

  std::vector<Cell> cells() const { return {pieces, pieces > 0 ? Cell(piece_time) : Cell()}; }
};

class TaskReport : public RowReport<TaskRow> {
 public:
  using RowReport::RowReport;

  Report finish() override {
    return {"CPU tasks, wall time", rows_.table({{"pieces", "", Unit::count}, {"pieces_ns", "", Unit::nanoseconds}},
                                                std::mem_fn(&TaskRow::cells))};
  }

 private:
  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    for (const timeline::Task& task : process.tasks) {
      if (!part.holds(task.begin)) continue;
      TaskRow& row = rows_.find({task.scope, task.name}, [&] {
        return RowName{process.path_of(task.scope, process.labels[task.name].name)}.split_by(split_, process);
      });
      if (task.is_piece) {
        ++row.pieces;
        row.piece_time = add_saturating(row.piece_time, task.end - task.begin);
      } else {
        row.add(task.end - task.begin, process.slice.is_streamed);
      }
    }
  }
};

}  // namespace

std::unique_ptr<ReportGatherer> by_layer(const Split& split) { return std::make_unique<LayerReportGatherer>(split); }
std::unique_ptr<ReportGatherer> by_task(const Split& split) { return std::make_unique<TaskReport>(split); }

}  // namespace kernlap::analysis
