#include "analyse/export/json.hpp"

#include <fmt/compile.h>

#include <nlohmann/json.hpp>
#include <unordered_map>

namespace kernlap::exporter {
namespace {

using Json = nlohmann::ordered_json;

struct Value {
  Json operator()(std::monostate /*unknown*/) const { return nullptr; }
  Json operator()(const auto& value) const { return value; }
};

Json objects_of(const analysis::Table& table) {
  Json objects = Json::array();
  for (const auto& row : table.rows) {
    Json& object = objects.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) object[table.columns[i].key] = std::visit(Value(), row[i]);
  }
  return objects;
}

Json time_or_null(std::optional<Nanoseconds> time) { return time ? Json(*time) : Json(); }

std::string text_of(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace); }

/// Written directly, because there may be millions of steps.
void write_path(std::ostream& out, const timeline::Process& process, const std::deque<analysis::PathStep>& path,
                const char*& separator) {
  std::unordered_map<const char*, std::string> quoted;
  std::string text;
  for (const analysis::PathStep& step : path) {
    const std::string_view name = name_of(process, step);
    const auto [entry, is_new] = quoted.try_emplace(name.data());
    if (is_new) entry->second = json_string(name);
    fmt::format_to(std::back_inserter(text),
                   FMT_COMPILE("{}\n    {{\"name\": {}, \"kind\": \"{}\", \"start_ns\": {}, \"end_ns\": {}}}"),
                   std::exchange(separator, ","), entry->second, name_of(step.kind), step.start, step.end);
    if (text.size() > BUFSIZ) out << std::exchange(text, {});
  }
  out << text;
}

Json document_of(const analysis::Overview& overview, const analysis::Report& report) {
  Json document;
  document["rows"] = objects_of(report.table);
  for (const auto& [column, value] : report.figures)
    document[Json::json_pointer("/" + column.key)] = std::visit(Value(), value);
  document["span_ns"] = overview.processes.rows.empty() ? Json() : Json(overview.span);
  document["phases"] = objects_of(overview.phases);
  document["iterations"] = objects_of(overview.iterations);
  document["devices"] = objects_of(overview.devices);
  document["processes"] = objects_of(overview.processes);
  document["warnings"] = overview.warnings;
  document["quantile_error"] = overview.quantile_error;
  if (overview.dropped) document["dropped"] = objects_of(*overview.dropped);
  return document;
}

Json prompt_object(const analysis::LayerReport& prompt, analysis::ModelRows by) {
  Json object;
  for (const std::string key :
       {"length", "inferences", "latency_ns/median", "latency_ns/min", "latency_ns/p99", "inference_ns"})
    object[Json::json_pointer("/" + key)] = std::visit(Value(), prompt.figure(key));
  object["rows"] = objects_of(analysis::model_rows(prompt, by).table);
  return object;
}

}  // namespace

void write_json(std::ostream& out, const analysis::Overview& overview, const analysis::Report& report) {
  out << text_of(document_of(overview, report)) << '\n';
}

void write_json(std::ostream& out, const analysis::Overview& overview, const analysis::ModelReport& model,
                analysis::ModelRows by) {
  Json document = document_of(overview, analysis::model_rows(model, by));
  document["precision"] = model.precision;
  document["deviation"] = std::visit(Value(), model.deviation);
  if (const std::optional<analysis::Decoding>& decoding = model.decoding) {
    document["tokens"] = decoding->tokens;
    document["tokens_per_second"] = std::visit(Value(), decoding->tokens_per_second);
    document["prompt"] = decoding->prompt ? prompt_object(*decoding->prompt, by) : Json();
  }
  out << text_of(document) << '\n';
}

void write_json(std::ostream& out, const analysis::Comparison& comparison) {
  Json document{{"total", nullptr}, {"device", nullptr}, {"run", nullptr}, {"iteration", Json::array()}};
  for (Json& total : objects_of(comparison.totals)) {
    const std::string name = total["name"];
    if (name == "total" || name == "device") total["per"] = comparison.total_unit;
    document[name] = name == "iteration" ? Json::array({total}) : total;
  }
  document["rows"] = objects_of(comparison.table);
  document["warnings"] = comparison.warnings;
  out << text_of(document) << '\n';
}

void write_json(std::ostream& out, const analysis::Survey& survey, const analysis::Explanation& explanation,
                bool has_steps) {
  Json document{{"wall_ns", explanation.wall},
                {"predicted_ns", time_or_null(explanation.predicted)},
                {"phases", objects_of(explanation.phases)},
                {"account", objects_of(explanation.account)},
                {"span_ns", time_or_null(explanation.span)},
                {"busy_ns", time_or_null(explanation.busy)},
                {"setup_ns", time_or_null(explanation.setup)},
                {"overhead_ns", time_or_null(explanation.overhead)},
                {"idle", objects_of(explanation.idle)},
                {"findings", objects_of(explanation.findings)},
                {"iterations", objects_of(explanation.iterations)},
                {"devices", objects_of(explanation.devices)},
                {"warnings", explanation.warnings},
                {"quantile_error", explanation.quantile_error},
                {"critical_path_totals", objects_of(explanation.path_totals)}};
  if (!explanation.hint.empty()) document["hint"] = explanation.hint;
  for (std::size_t index = 0; index < explanation.sites.size(); ++index) {
    analysis::Table sites{analysis::kSiteColumns};
    std::ranges::transform(explanation.sites[index], std::back_inserter(sites.rows), analysis::cells_of);
    document["findings"][index]["sites"] = objects_of(sites);
  }
  for (const std::string& warning : survey.warnings()) document["warnings"].push_back(warning);
  const std::string text = text_of(document);
  out << std::string_view(text).substr(0, text.rfind('\n')) << ",\n  \"critical_path\": [";
  const char* separator = "";
  if (has_steps && !explanation.path_totals.rows.empty()) {
    survey.for_each([&](const analysis::Run& run) {
      if (!run.timeline.is_streamed()) {
        write_path(out, run.timeline.processes[explanation.path_process], explanation.critical_path, separator);
      } else if (const analysis::ProcessRun& part = run.processes.front(); part.number == explanation.path_process) {
        write_path(out, part.process, analysis::critical_path(analysis::Account(part)), separator);
      }
    });
  }
  out << "\n  ]\n}\n";
}

std::string json_string(std::string_view text) { return text_of(text); }

}  // namespace kernlap::exporter
