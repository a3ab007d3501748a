#include "analyse/report/model_report.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <sstream>

#include "analyse/report/rows.hpp"
#include "trace/facts.hpp"

namespace kernlap::analysis {
namespace {

namespace fact = trace::fact;
using timeline::Label;

Cell text_fact(const Label& label, const char* key) {
  const auto found = label.facts.find(key);
  return found != label.facts.end() ? Cell(found->second) : Cell();
}

Cell number_fact(const Label& label, const char* key) {
  const auto found = label.facts.find(key);
  if (found == label.facts.end()) return {};
  const std::string& text = found->second;
  std::int64_t number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc() ? Cell(number) : Cell();
}

Cell quotient(const Cell& amount, const Cell& divisor, double factor = 1) {
  const std::optional<double> top = number_in(amount);
  const std::optional<double> bottom = number_in(divisor);
  return top && bottom > 0 ? Cell(factor * *top / *bottom) : Cell();
}

/// Unknown if either is.
Cell sum_of(const Cell& first, const Cell& second) {
  if (first == Cell() || second == Cell()) return {};
  const auto* whole = std::get_if<std::int64_t>(&first);
  const auto* more = std::get_if<std::int64_t>(&second);
  return whole != nullptr && more != nullptr ? Cell(add_saturating(*whole, *more))
                                             : Cell(*number_in(first) + *number_in(second));
}

/// The median, over the inferences, of the sum of each one's share of `times`, which are in order.
Cell time_per_inference(const std::vector<Nanoseconds>& times, std::int64_t inferences) {
  if (times.empty()) return 0;
  if (std::ssize(times) % inferences != 0) return {};
  const std::int64_t each = std::ssize(times) / inferences;
  std::vector<Nanoseconds> sums;
  for (auto first = times.begin(); first != times.end(); first += each)
    sums.push_back(std::accumulate(first, first + each, Nanoseconds{0}, add_saturating));
  return median(sums);
}

struct ModelLayer : Occurrences {
  std::vector<std::string_view> kernels;
  std::vector<Nanoseconds> spans;
  std::vector<Nanoseconds> tasks;

  Cell device_time(std::int64_t inferences) const {
    return std::ssize(durations) == count ? time_per_inference(durations, inferences) : Cell();
  }

  Cell host_time(std::int64_t inferences) const {
    const Cell enqueueing = time_per_inference(spans, inferences);
    const Cell computing = time_per_inference(tasks, inferences);
    if (spans.empty() || enqueueing == Cell() || computing == Cell()) return {};
    return add_saturating(std::get<std::int64_t>(enqueueing), std::get<std::int64_t>(computing));
  }
};

std::vector<ModelLayer> gather_layers(const timeline::Process& process) {
  std::vector<ModelLayer> layers(process.labels.size());
  for (const timeline::Span& span : process.spans) layers[span.label].spans.push_back(span.end - span.begin);
  for (const timeline::Task& task : process.tasks) {
    if (!task.is_piece && task.scope != timeline::kNone) layers[task.scope].tasks.push_back(task.end - task.begin);
  }
  for (const timeline::Command& command : process.commands) {
    if (command.scope == timeline::kNone || command.work == trace::Work::marker) continue;
    ModelLayer& layer = layers[command.scope];
    add(layer, process, command);
    if (std::ranges::count(layer.kernels, process.name_of(command)) == 0)
      layer.kernels.push_back(process.name_of(command));
  }
  return layers;
}

Table layer_table(const timeline::Process& process, const Label& model, std::int64_t inferences) {
  StatisticsTable table({{"type"},
                         {"status"},
                         {"fused_into"},
                         {"engine"},
                         {"kernel"},
                         {"inputs"},
                         {"outputs"},
                         {"inference_ns", "device", Unit::nanoseconds},
                         {"host_ns", "host", Unit::nanoseconds},
                         {"operations", "", Unit::count},
                         {"bytes", "", Unit::bytes},
                         {"gflops", "GFLOP/s", Unit::count},
                         {"of_peak_operations", "peak", Unit::fraction},
                         {"gbytes_per_second", "GB/s", Unit::count},
                         {"of_peak_bytes", "peak", Unit::fraction}});
  std::vector<ModelLayer> layers = gather_layers(process);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Label& label = process.labels[index];
    if (!label.facts.contains(fact::kStatus)) continue;
    ModelLayer& layer = layers[index];
    const bool is_lost = layer.count == 0 && text_fact(label, fact::kEngine) != Cell();
    const Cell time = is_lost ? Cell() : layer.device_time(inferences);
    const Cell kernel_time = text_fact(label, fact::kEngine) == Cell("opencl") ? time : Cell();
    const Cell operations = number_fact(label, fact::kOperations);
    const Cell bytes = number_fact(label, fact::kBytes);
    const Cell gflops = quotient(operations, kernel_time);
    const Cell gbytes = quotient(bytes, kernel_time);
    table.add(
        label.name, layer,
        {text_fact(label, fact::kType), text_fact(label, fact::kStatus), text_fact(label, fact::kFusedInto),
         text_fact(label, fact::kEngine), layer.count > 0 ? fmt::format("{}", fmt::join(layer.kernels, " + ")) : Cell(),
         text_fact(label, fact::kInputs), text_fact(label, fact::kOutputs), time, layer.host_time(inferences),
         operations, bytes, gflops, quotient(gflops, number_fact(model, fact::kPeakOperations), 1e9), gbytes,
         quotient(gbytes, number_fact(model, fact::kPeakBytes), 1e9)});
  }
  return std::move(table).unsorted();
}

/// Gives the device time of one inference.
Cell fill_in_shares(Table& table) {
  const std::size_t column = table.column("inference_ns");
  Nanoseconds sum = 0;
  for (const auto& row : table.rows) {
    if (row[column] == Cell()) return {};
    sum = add_saturating(sum, std::get<std::int64_t>(row[column]));
  }
  for (auto& row : table.rows) row[table.column("share")] = sum > 0 ? quotient(row[column], sum) : Cell(0.0);
  return sum;
}

}  // namespace

const Cell& ModelReport::figure(std::string_view key) const {
  return std::ranges::find(figures, key, [](const Figure& entry) { return entry.column.key; })->value;
}

Report by_type(const ModelReport& layers) {
  Report report{"Operators, for each inference",
                {{{"name", "operator"},
                  {"layers", "layers", Unit::count},
                  {"inference_ns", "device", Unit::nanoseconds},
                  {"host_ns", "host", Unit::nanoseconds},
                  {"share", "share", Unit::fraction},
                  {"count", "", Unit::count},
                  {"total_ns", "", Unit::nanoseconds},
                  {"operations", "", Unit::count},
                  {"bytes", "", Unit::bytes}}},
                layers.figures};
  const Table& all = layers.table;
  std::map<Cell, std::vector<Cell>> totals;
  for (const std::vector<Cell>& layer : all.rows) {
    if (layer[all.column("engine")] == Cell()) continue;
    const Cell& type = layer[all.column("type")];
    std::vector<Cell> own{type != Cell() ? type : Cell(timeline::kLostName), 1};
    for (const Column& column : std::span(report.table.columns).subspan(own.size()))
      own.push_back(layer[all.column(column.key)]);
    const auto [entry, is_new] = totals.try_emplace(own.front(), own);
    for (std::size_t index = 1; index < own.size() && !is_new; ++index)
      entry->second[index] = sum_of(entry->second[index], own[index]);
  }
  for (auto& [type, row] : totals) report.table.rows.push_back(std::move(row));
  std::ranges::stable_sort(report.table.rows, std::greater(),
                           [](const std::vector<Cell>& row) { return number_in(row[2]); });
  return report;
}

std::optional<ModelReport> model_report(const timeline::Timeline& timeline) {
  for (const timeline::Process& process : timeline.processes) {
    const auto model = std::ranges::find_if(process.labels, [](const Label& label) {
      return label.name == fact::kModelLabel && number_in(number_fact(label, fact::kInferences)) > 0;
    });
    if (model == process.labels.end()) continue;
    const auto number = [&](const char* key) { return number_fact(*model, key); };
    ModelReport report{{"Layers, for each inference",
                        layer_table(process, *model, std::get<std::int64_t>(number(fact::kInferences)))}};
    report.figures = {{{"model"}, text_fact(*model, fact::kFile)},
                      {{"device"}, text_fact(*model, fact::kDevice)},
                      {{"inferences"}, number(fact::kInferences)},
                      {{"queues"}, number(fact::kQueues)},
                      {{"device_bytes"}, number(fact::kDeviceBytes)},
                      {{"latency_ns/median"}, number(fact::kLatencyMedian)},
                      {{"latency_ns/min"}, number(fact::kLatencyMin)},
                      {{"latency_ns/p99"}, number(fact::kLatencyP99)},
                      {{"inference_ns"}, fill_in_shares(report.table)},
                      {{"peak_gflops"}, quotient(number(fact::kPeakOperations), 1e9)},
                      {{"peak_gbytes_per_second"}, quotient(number(fact::kPeakBytes), 1e9)}};
    std::istringstream lines(model->facts.contains(fact::kWarnings) ? model->facts.at(fact::kWarnings) : "");
    for (std::string line; std::getline(lines, line);) report.warnings.push_back(line);
    return report;
  }
  return {};
}

}  // namespace kernlap::analysis
