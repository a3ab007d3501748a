#include "analyse/export/page_json.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analyse/export/json.hpp"
#include "base/text.hpp"

namespace kernlap::exporter::page {
namespace {

std::string_view unit_name(analysis::Unit unit) {
  switch (unit) {
    case analysis::Unit::count: return "count";
    case analysis::Unit::nanoseconds: return "nanoseconds";
    case analysis::Unit::bytes: return "bytes";
    case analysis::Unit::bytes_per_second: return "bytes_per_second";
    case analysis::Unit::fraction: return "fraction";
    default: return "text";
  }
}

std::string column_object(const analysis::Column& column) {
  return object(
      {{"key", string(column.key)}, {"heading", string(column.heading)}, {"unit", string(unit_name(column.unit))}});
}

}  // namespace

std::string string(std::string_view text) {
  std::string json;
  // Spelled as in a terminal, so that names which differ only in what cannot be shown still look different.
  for (const char c : json_string(printable(text)))
    json += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return json;
}

std::string cell(const analysis::Cell& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return string(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  const std::optional<double> number = analysis::number_in(value);
  return number && std::isfinite(*number) ? fmt::format("{}", *number) : "null";
}

std::string table(const analysis::Table& source) {
  return object({{"columns", array(source.columns, column_object)},
                 {"rows", array(source.rows, [](const auto& row) { return array(row, cell); })}});
}

std::string report(const analysis::Report& source) {
  const auto figure_object = [](const analysis::Figure& figure) {
    return object({{"column", column_object(figure.column)}, {"value", cell(figure.value)}});
  };
  return object({{"title", string(source.title)},
                 {"table", table(source.table)},
                 {"figures", array(source.figures, figure_object)}});
}

std::string object(std::initializer_list<std::pair<std::string_view, std::string>> members) {
  std::string text = "{";
  for (const auto& [key, value] : members) text += fmt::format("{}\"{}\":{}", text.size() > 1 ? "," : "", key, value);
  return text + '}';
}

}  // namespace kernlap::exporter::page
