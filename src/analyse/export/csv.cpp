#include "analyse/export/csv.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iomanip>
#include <sstream>

#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

struct Field {
  std::string operator()(std::monostate /*unknown*/) const { return {}; }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
  std::string operator()(const std::string& raw) const {
    std::string text = printable(raw, "\n");
    // A spreadsheet would run these as formulas.
    const std::size_t first = text.find_first_not_of(" \n");
    if (first != std::string::npos && text.find_first_of("=+-@") == first) text.insert(0, "'");
    if (text.find_first_of(",;\"\n") == std::string::npos) return text;
    std::ostringstream quoted;
    quoted << std::quoted(text, '"', '"');
    return quoted.str();
  }
};

}  // namespace

void write_csv(std::ostream& out, const analysis::Table& table) {
  std::vector<std::string> fields;
  fields.reserve(table.columns.size());
  for (const analysis::Column& column : table.columns) fields.push_back(column.key);
  out << fmt::format("{}\n", fmt::join(fields, ","));
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) fields[i] = std::visit(Field(), row[i]);
    out << fmt::format("{}\n", fmt::join(fields, ","));
  }
}

}  // namespace kernlap::exporter
