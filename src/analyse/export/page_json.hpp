// JSON text for the HTML report's script. It is joined as text, because a tree of its slices takes several times the
// memory.
#pragma once

#include "analyse/table/table.hpp"

namespace kernlap::exporter::page {

/// It holds no "<", so it cannot end the script element that it is in.
std::string string(std::string_view text);
std::string cell(const analysis::Cell& value);
/// {columns: [{key, heading, unit}], rows: [[cell]]}
std::string table(const analysis::Table& source);
/// {title, table, figures: [{column, value}]}
std::string report(const analysis::Report& source);

/// The values are JSON already.
std::string object(std::initializer_list<std::pair<std::string_view, std::string>> members);

/// `json_of` gives each item's JSON.
std::string array(const auto& items, const auto& json_of) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += json_of(item);
  }
  return text + ']';
}

}  // namespace kernlap::exporter::page
