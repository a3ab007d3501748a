#include "analyse/report/model_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "analyse/report/layer_activity.hpp"
#include "trace/facts.hpp"

namespace kernlap::analysis {
namespace {

namespace fact = trace::fact;
using timeline::Label;

/// Bodies that nest deeper, as only a damaged trace's do, are shown at this depth.
constexpr std::size_t kDeepestBody = 64;

std::string_view fact_or_empty(const Label& label, const char* key) {
  const auto found = label.facts.find(key);
  return found != label.facts.end() ? std::string_view(found->second) : std::string_view();
}

Cell text_fact(const Label& label, const char* key) {
  const auto found = label.facts.find(key);
  return found != label.facts.end() ? Cell(found->second) : Cell();
}

Cell number_fact(const Label& label, const char* key) {
  const std::string_view text = fact_or_empty(label, key);
  std::int64_t number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc() ? Cell(number) : Cell();
}

/// Unknown if either is.
Cell sum_of(const Cell& first, const Cell& second) {
  if (first == Cell() || second == Cell()) return {};
  const auto* whole = std::get_if<std::int64_t>(&first);
  const auto* more = std::get_if<std::int64_t>(&second);
  return whole != nullptr && more != nullptr ? Cell(add_saturating(*whole, *more))
                                             : Cell(*number_in(first) + *number_in(second));
}

LayerReport::Node node_of(const Label& label) {
  LayerReport::Node node;
  std::string_view name = label.name;
  const std::string_view outer = fact_or_empty(label, fact::kWithin);
  if (!outer.empty() && name.starts_with(std::string(outer) + '/')) name.remove_prefix(outer.size() + 1);
  node.module = split_module_path(name);
  if (!node.module.empty()) {
    node.own_name = std::move(node.module.back());
    node.module.pop_back();
  }
  if (const std::string_view module = fact_or_empty(label, fact::kModule); !module.empty())
    node.module = split_module_path(module);
  node.is_layer = fact_or_empty(label, fact::kStatus) == fact::kExecuted;
  return node;
}

std::vector<LayerReport::Node> nodes_of(const timeline::Process& process, std::span<const std::size_t> labels) {
  std::vector<LayerReport::Node> nodes;
  std::vector<std::size_t> depths;
  std::map<std::string_view, std::size_t> rows;
  for (const std::size_t index : labels) {
    const Label& label = process.labels[index];
    LayerReport::Node node = node_of(label);
    const auto outer = rows.find(fact_or_empty(label, fact::kWithin));
    if (label.facts.contains(fact::kWithin) && outer != rows.end()) {
      node.outer = depths[outer->second] < kDeepestBody ? outer->second : *nodes[outer->second].outer;
      nodes[*node.outer].has_body = true;
      if (node.module.empty()) node.module = nodes[*node.outer].module;
    }
    // The body of a node that was optimised out, such as an If with a constant condition, stands in its place.
    if (node.outer && !nodes[*node.outer].is_layer) node.outer = nodes[*node.outer].outer;
    depths.push_back(node.outer ? depths[*node.outer] + 1 : 0);
    rows.emplace(label.name, nodes.size());
    nodes.push_back(std::move(node));
  }
  return nodes;
}

const std::vector<Column> kModelLayerColumns{{"type"},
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
                                             {"of_peak_bytes", "peak", Unit::fraction},
                                             {"module"},
                                             {"within"},
                                             {"runs", "", Unit::count},
                                             {"matrix_units"},
                                             {"peak_gflops", "", Unit::count}};

/// For kModelLayerColumns.
std::vector<Cell> layer_cells(const Label& label, const LayerReport::Node& node, const LayerActivity& layer,
                              const Label& model) {
  const auto inferences = std::get<std::int64_t>(number_fact(model, fact::kInferences));
  const std::string_view engine = fact_or_empty(label, fact::kEngine);
  const bool is_in_body = label.facts.contains(fact::kWithin);
  const bool may_vary = node.is_layer && (is_in_body || node.has_body || model.facts.contains(fact::kTokens));
  const bool is_lost = layer.count == 0 && !engine.empty() && !is_in_body && !node.has_body;
  const Cell time = is_lost ? Cell() : layer.device_time(inferences, may_vary);
  const Cell kernel_time = engine == "opencl" ? time : Cell();

  const Cell runs = quotient(number_fact(label, fact::kRuns), 1);
  const Cell operations = number_fact(label, fact::kOperations);
  const Cell bytes = number_fact(label, fact::kBytes);
  const Cell gflops = quotient(operations, kernel_time);
  const Cell gbytes = quotient(bytes, kernel_time);
  const std::string units(fact_or_empty(label, fact::kUnits));
  const std::string peak_fact = units.empty() ? fact::kPeakOperations : fact::kUnitPeakPrefix + units;
  const Cell peak = operations != Cell() ? quotient(number_fact(model, peak_fact.c_str()), 1e9) : Cell();
  return {text_fact(label, fact::kType),
          text_fact(label, fact::kStatus),
          text_fact(label, fact::kFusedInto),
          text_fact(label, fact::kEngine),
          layer.count > 0 ? fmt::format("{}", fmt::join(layer.kernels, " + ")) : Cell(),
          text_fact(label, fact::kInputs),
          text_fact(label, fact::kOutputs),
          time,
          layer.host_time(inferences, may_vary),
          operations,
          bytes,
          gflops,
          quotient(gflops, peak),
          gbytes,
          quotient(gbytes, number_fact(model, fact::kPeakBytes), 1e9),
          node.module.empty() ? Cell() : Cell(path_text(node.module)),
          text_fact(label, fact::kWithin),
          runs,
          text_fact(label, fact::kUnits),
          peak};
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

LayerReport layers_beside(const Label& model, const timeline::Process& process, std::vector<LayerActivity>& activity,
                          const std::string& period) {
  std::vector<std::size_t> labels;
  for (std::size_t index = 0; index < process.labels.size(); ++index) {
    const Label& label = process.labels[index];
    if (label.parent == model.parent && label.facts.contains(fact::kStatus)) labels.push_back(index);
  }
  LayerReport report{{"Layers, for " + period}, nodes_of(process, labels), period};
  StatisticsTable table(kModelLayerColumns);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const Label& label = process.labels[labels[row]];
    LayerActivity& layer = activity[labels[row]];
    table.add(label.name, layer, layer_cells(label, report.nodes[row], layer, model));
  }
  report.table = std::move(table).unsorted();
  const auto number = [&](const char* key) { return number_fact(model, key); };
  report.figures = {{{"model"}, text_fact(model, fact::kFile)},
                    {{"device"}, text_fact(model, fact::kDevice)},
                    {{"inferences"}, number(fact::kInferences)},
                    {{"queues"}, number(fact::kQueues)},
                    {{"device_bytes"}, number(fact::kDeviceBytes)},
                    {{"latency_ns/median"}, number(fact::kLatencyMedian)},
                    {{"latency_ns/min"}, number(fact::kLatencyMin)},
                    {{"latency_ns/p99"}, number(fact::kLatencyP99)},
                    {{"inference_ns"}, fill_in_shares(report.table)},
                    {{"peak_gflops"}, quotient(number(fact::kPeakOperations), 1e9)},
                    {{"peak_gbytes_per_second"}, quotient(number(fact::kPeakBytes), 1e9)}};
  return report;
}

const Label* find_model_label(const timeline::Process& process, bool is_prompts) {
  const auto found = std::ranges::find_if(process.labels, [&](const Label& label) {
    return label.name == fact::kModelLabel && number_in(number_fact(label, fact::kInferences)) > 0 &&
           is_prompts == (label.parent != timeline::kNone && process.labels[label.parent].name == fact::kPromptLabel);
  });
  return found != process.labels.end() ? &*found : nullptr;
}

void add_model_warnings(const Label& model, std::vector<std::string>& warnings) {
  const std::vector<std::string> earlier = warnings;
  std::istringstream lines{std::string(fact_or_empty(model, fact::kWarnings))};
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::count(earlier, line) == 0) warnings.push_back(line);
  }
}

}  // namespace

Cell quotient(const Cell& amount, const Cell& divisor, double factor) {
  const std::optional<double> top = number_in(amount);
  const std::optional<double> bottom = number_in(divisor);
  return top && bottom > 0 ? Cell(factor * *top / *bottom) : Cell();
}

const Cell& LayerReport::figure(std::string_view key) const {
  return std::ranges::find(figures, key, [](const Figure& entry) { return entry.column.key; })->value;
}

Cell LayerReport::sum(std::span<const std::size_t> rows, std::string_view key) const {
  const std::size_t column = table.column(key);
  Cell total = table.columns[column].unit == Unit::fraction ? Cell(0.0) : Cell(0);
  for (const std::size_t row : rows) total = sum_of(total, table.rows[row][column]);
  return total;
}

std::optional<ModelReport> model_report(const timeline::Timeline& timeline) {
  for (const timeline::Process& process : timeline.processes) {
    const Label* model = find_model_label(process, false);
    if (model == nullptr) continue;
    std::vector<LayerActivity> activity = layer_activity(process);
    const bool decodes = model->facts.contains(fact::kTokens);
    ModelReport report{layers_beside(*model, process, activity, decodes ? "each token" : "each inference")};
    add_model_warnings(*model, report.warnings);
    if (model->facts.contains(fact::kPrecision)) {
      report.precision = model->facts.at(fact::kPrecision);
      const std::string_view text = fact_or_empty(*model, fact::kDeviation);
      double deviation = NAN;
      std::from_chars(text.data(), text.data() + text.size(), deviation);
      if (std::isfinite(deviation)) report.deviation = deviation;
    }
    if (!decodes) return report;

    Decoding& decoding = report.decoding.emplace(Decoding());
    std::istringstream ids(model->facts.at(fact::kTokens));
    for (std::int64_t id = 0; ids >> id;) decoding.tokens.push_back(id);
    decoding.tokens_per_second = quotient(report.figure("inferences"), number_fact(*model, fact::kDecodeTime), 1e9);
    if (const Label* prompt = find_model_label(process, true)) {
      decoding.prompt = layers_beside(*prompt, process, activity, "the prompt");
      decoding.prompt->figures.push_back({{"length"}, number_fact(*prompt, fact::kPromptLength)});
      add_model_warnings(*prompt, report.warnings);
    }
    return report;
  }
  return {};
}

}  // namespace kernlap::analysis
