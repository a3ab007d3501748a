#include "analyse/report/model_totals.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace kernlap::analysis {
namespace {

const std::vector<Column> kLayerSumColumns{{"layers", "layers", Unit::count},
                                           {"inference_ns", "device", Unit::nanoseconds},
                                           {"host_ns", "host", Unit::nanoseconds},
                                           {"share", "share", Unit::fraction},
                                           {"count", "", Unit::count},
                                           {"total_ns", "", Unit::nanoseconds},
                                           {"operations", "", Unit::count},
                                           {"bytes", "", Unit::bytes}};

/// Appends the cells for kLayerSumColumns.
void add_layer_sums(std::vector<Cell>& cells, const LayerReport& layers, const std::vector<std::size_t>& rows) {
  cells.emplace_back(std::ssize(rows));
  for (const Column& column : std::span(kLayerSumColumns).subspan(1)) {
    // Only some layers have these.
    const bool is_amount = column.key == "operations" || column.key == "bytes";
    std::vector<std::size_t> counted = rows;
    if (is_amount) std::erase_if(counted, [&](std::size_t row) { return layers.cell(row, column.key) == Cell(); });
    cells.push_back(counted.empty() ? Cell() : layers.sum(counted, column.key));
  }
}

/// A module together with its numbered siblings.
struct ModuleFamily {
  ModulePath pattern;
  std::set<ModulePath> copies;
  std::vector<std::size_t> rows;
  std::vector<std::size_t> own_rows;            ///< Those that are in none of its children.
  std::map<std::string, std::size_t> children;  ///< By their names without numbers.
};

/// The first is the whole network.
std::vector<ModuleFamily> module_families(const LayerReport& layers) {
  std::vector<ModuleFamily> families(1);
  for (std::size_t row = 0; row < layers.nodes.size(); ++row) {
    if (!layers.nodes[row].is_layer) continue;
    std::size_t index = 0;
    ModulePath path;
    for (const std::string& part : layers.nodes[row].module) {
      path.push_back(part);
      index = families[index].children.try_emplace(std::string(without_number(part)), families.size()).first->second;
      if (index == families.size()) families.push_back({.pattern = path});
      if (families[index].copies.insert(path).second) widen_pattern(families[index].pattern, path);
      families[index].rows.push_back(row);
    }
    families[index].own_rows.push_back(row);
  }
  if (const std::vector<std::size_t> outside = families.front().own_rows; !outside.empty()) {
    families.front().children["/"] = families.size();
    families.push_back({.pattern = {kNoModule}, .copies = {ModulePath()}, .rows = outside, .own_rows = outside});
  }
  return families;
}

void add_module_rows(Table& table, const LayerReport& layers, const std::vector<ModuleFamily>& families,
                     const ModuleFamily& parent, const Cell& parent_name) {
  std::vector<std::pair<std::optional<double>, std::size_t>> children;
  children.reserve(parent.children.size());
  for (const auto& [name, index] : parent.children)
    children.emplace_back(number_in(layers.sum(families[index].rows, "inference_ns")), index);
  std::ranges::stable_sort(children, std::greater(), [](const auto& child) { return child.first; });
  for (const auto& [time, index] : children) {
    const ModuleFamily* family = &families[index];
    // A module that only wraps another would repeat its row.
    while (family->own_rows.empty() && family->children.size() == 1) {
      const ModuleFamily& only = families[family->children.begin()->second];
      if (family->copies.size() > 1 && only.copies.size() > family->copies.size()) break;
      family = &only;
    }
    const Cell name = path_text(family->pattern);
    std::vector<Cell> cells{name, std::ssize(family->copies)};
    add_layer_sums(cells, layers, family->rows);
    cells.insert(cells.end(), {parent_name, layers.sum(family->own_rows, "inference_ns")});
    table.rows.push_back(std::move(cells));
    add_module_rows(table, layers, families, *family, name);
  }
}

}  // namespace

Report by_type(const LayerReport& layers) {
  Report report{"Operators, for " + layers.period, {{{"name", "operator"}}}, layers.figures};
  Table& table = report.table;
  table.columns.insert(table.columns.end(), kLayerSumColumns.begin(), kLayerSumColumns.end());
  std::map<Cell, std::vector<std::size_t>> types;
  for (std::size_t row = 0; row < layers.nodes.size(); ++row) {
    const Cell& type = layers.cell(row, "type");
    if (layers.nodes[row].is_layer) types[type != Cell() ? type : Cell(timeline::kLostName)].push_back(row);
  }
  for (const auto& [type, rows] : types) add_layer_sums(table.rows.emplace_back(1, type), layers, rows);
  std::ranges::stable_sort(table.rows, std::greater(),
                           [time = table.column("inference_ns")](const auto& row) { return number_in(row[time]); });
  return report;
}

Report by_module(const LayerReport& layers) {
  Report report{
      "Modules, for " + layers.period, {{{"name", "module"}, {"copies", "copies", Unit::count}}}, layers.figures};
  Table& table = report.table;
  table.columns.insert(table.columns.end(), kLayerSumColumns.begin(), kLayerSumColumns.end());
  table.columns.insert(table.columns.end(), {{"parent"}, {"self_ns", "", Unit::nanoseconds}});
  const std::vector<ModuleFamily> families = module_families(layers);
  add_module_rows(table, layers, families, families.front(), Cell());
  return report;
}

Report model_rows(const LayerReport& layers, ModelRows by) {
  if (by == ModelRows::layer) return layers;
  return by == ModelRows::type ? by_type(layers) : by_module(layers);
}

Table rows_of_all_phases(const ModelReport& model, ModelRows by) {
  Table table = model_rows(model, by).table;
  if (!model.decoding) return table;
  table.columns.push_back({"phase"});
  for (std::vector<Cell>& row : table.rows) row.emplace_back("token");
  if (!model.decoding->prompt) return table;
  Table prompt = model_rows(*model.decoding->prompt, by).table;
  for (std::vector<Cell>& row : prompt.rows) table.rows.emplace_back(std::move(row)).emplace_back("prompt");
  return table;
}

}  // namespace kernlap::analysis
