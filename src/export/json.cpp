#include "export/json.hpp"

#include <nlohmann/json.hpp>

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

std::string text_of(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace); }

}  // namespace

void write_json(std::ostream& out, const analysis::Overview& overview, const analysis::Report& report) {
  Json document;
  document["rows"] = objects_of(report.table);
  for (const auto& [column, value] : report.figures)
    document[Json::json_pointer("/" + column.key)] = std::visit(Value(), value);
  document["span_ns"] = overview.processes.rows.empty() ? Json() : Json(overview.span);
  document["devices"] = objects_of(overview.devices);
  document["processes"] = objects_of(overview.processes);
  document["warnings"] = overview.warnings;
  out << text_of(document) << '\n';
}

std::string json_string(std::string_view text) { return text_of(text); }

}  // namespace kernlap::exporter
