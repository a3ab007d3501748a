#include "analyse/export/layer_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analyse/export/terminal.hpp"
#include "analyse/report/layer_folding.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::FoldedBlock;
using analysis::FoldedLayer;
using analysis::LayerReport;
using analysis::ModulePath;
using analysis::Unit;
using RowList = std::vector<std::size_t>;

/// A summary must save this many rows, half a screen, to be worth the nodes' names that it loses.
constexpr std::size_t kLeastGain = 10;
/// With their notes, these fill about 60 lines. A row with kNotableShare is shown besides.
constexpr std::size_t kMostLayerRows = 30;
constexpr double kNotableShare = 0.01;

/// "3 Add, Mul", the most frequent first.
std::string count_types(const LayerReport& layers, const RowList& rows) {
  constexpr std::size_t kMostTypes = 8;
  std::map<std::string, std::size_t> counts;
  std::vector<std::string> types;
  for (const std::size_t row : rows) {
    const std::string type = format_cell(layers.cell(row, "type"), Unit::text);
    if (counts[type]++ == 0) types.push_back(type);
  }
  std::ranges::stable_sort(types, std::greater(), [&](const std::string& type) { return counts[type]; });
  for (std::string& type : types) {
    if (counts[type] > 1) type = fmt::format("{} {}", counts[type], type);
  }
  if (types.size() > kMostTypes) {
    types.resize(kMostTypes);
    types.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(types, ", "));
}

/// The layer's rows, and those of all that is within it.
void add_rows_within(const FoldedLayer& layer, RowList& rows) {
  rows.insert(rows.end(), layer.rows.begin(), layer.rows.end());
  for (const FoldedBlock& block : layer.body) {
    for (const FoldedLayer& inner : block.layers) add_rows_within(inner, rows);
  }
}

RowList rows_within(std::span<const FoldedLayer> layers) {
  RowList rows;
  for (const FoldedLayer& layer : layers) add_rows_within(layer, rows);
  return rows;
}

/// A host layer's work is in its host time, and any other's host time is only that of enqueueing.
std::optional<double> cost_of(const LayerReport& layers, const FoldedLayer& layer) {
  const RowList rows = rows_within({&layer, 1});
  std::optional<double> cost = analysis::number_in(layers.sum(rows, "inference_ns"));
  for (const std::size_t row : rows) {
    if (cost && layers.cell(row, "engine") == Cell("host"))
      *cost += analysis::number_in(layers.cell(row, "host_ns")).value_or(0);
  }
  return cost;
}

void add_costs(const LayerReport& layers, const std::vector<FoldedBlock>& blocks, std::vector<double>& costs) {
  for (const FoldedBlock& block : blocks) {
    for (const FoldedLayer& layer : block.layers) {
      costs.push_back(cost_of(layers, layer).value_or(0));
      add_costs(layers, layer.body, costs);
    }
  }
}

class LayerWriter {
 public:
  explicit LayerWriter(const LayerReport& layers);

  /// Gives the rows of the layers that it wrote.
  RowList list(const RowList& rows, const std::vector<RowList>& bodies, std::int64_t depth);
  void summarise(const std::vector<FoldedBlock>& blocks, double least_cost, std::int64_t depth);
  LayerText finish() &&;

 private:
  std::string text(std::size_t row, const char* key) const { return format_cell(layers_.cell(row, key), Unit::text); }
  std::string full_name(std::size_t row) const;
  std::string folded_name(const FoldedLayer& layer, std::size_t first_part) const;
  std::string describe(std::size_t row, std::size_t layers_within) const;
  std::vector<Cell> cells(const std::string& name, const RowList& rows, bool has_rates, const std::string& note,
                          std::int64_t depth) const;

  const LayerReport& layers_;
  LayerText text_;
  RowList left_out_;
  std::vector<std::pair<Cell, std::string>> shares_;
};

LayerWriter::LayerWriter(const LayerReport& layers) : layers_(layers), text_{{layers.title, {{{"name", "layer"}}}}} {
  std::vector<analysis::Column>& columns = text_.report.table.columns;
  for (const char* key :
       {"inference_ns", "host_ns", "share", "gflops", "of_peak_operations", "gbytes_per_second", "of_peak_bytes"})
    columns.push_back(layers.table.columns[layers.table.column(key)]);
  columns.insert(columns.end(), {{"note"}, {"depth"}});
}

/// A body's rows stand under their node, so they need not repeat its name or its module.
std::string LayerWriter::full_name(std::size_t row) const {
  const LayerReport::Node& node = layers_.nodes[row];
  std::string name = text(row, "name");
  if (node.outer) {
    const std::string outer = text(*node.outer, "name") + '/';
    if (name.starts_with(outer)) name.erase(0, outer.size());
    if (node.module == layers_.nodes[*node.outer].module) return name;
  }
  return !node.module.empty() && name == node.own_name ? analysis::path_text(node.module) + '/' + name : name;
}

std::string LayerWriter::folded_name(const FoldedLayer& layer, std::size_t first_part) const {
  const std::size_t first = layer.rows.front();
  const LayerReport::Node& node = layers_.nodes[first];
  if (layer.module == node.module) return full_name(first);
  ModulePath path(layer.module.begin() + static_cast<std::ptrdiff_t>(first_part), layer.module.end());
  const bool is_one_name =
      std::ranges::all_of(layer.rows, [&](std::size_t row) { return layers_.nodes[row].own_name == node.own_name; });
  path.push_back(is_one_name ? node.own_name : text(first, "type"));
  const std::string name = text(first, "name");
  const bool is_dotted = name != node.own_name && name.find('/') == std::string::npos;
  return fmt::format("{}", fmt::join(path, is_dotted ? "." : "/"));
}

std::string LayerWriter::describe(std::size_t row, std::size_t layers_within) const {
  const std::optional<double> runs = analysis::number_in(layers_.cell(row, "runs"));
  std::string note = text(row, "type");
  if (runs == 0) return note + ", never ran";
  if (layers_within > 0) {
    note += fmt::format(", with the {} within it", layers_within > 1 ? counted(layers_within, "layer") : "layer");
  } else if (layers_.cell(row, "engine") == Cell("host")) {
    note += " on the host";
  } else if (layers_.cell(row, "kernel") != Cell()) {
    note += " as " + text(row, "kernel");
  }
  if (runs && runs != 1) note += fmt::format(", run {} times", format_cell(*runs, Unit::count));
  return fmt::format("{}: {} -> {}", note, text(row, "inputs"), text(row, "outputs"));
}

std::vector<Cell> LayerWriter::cells(const std::string& name, const RowList& rows, bool has_rates,
                                     const std::string& note, std::int64_t depth) const {
  const Cell time = layers_.sum(rows, "inference_ns");
  std::vector<Cell> result{name, time, layers_.sum(rows, "host_ns"), layers_.sum(rows, "share")};
  const bool is_kernel = has_rates && layers_.cell(rows.front(), "engine") == Cell("opencl");
  for (const auto& [amount, peak] :
       {std::pair("operations", is_kernel ? layers_.cell(rows.front(), "peak_gflops") : Cell()),
        {"bytes", layers_.figure("peak_gbytes_per_second")}}) {
    const Cell rate = is_kernel ? analysis::quotient(layers_.sum(rows, amount), time) : Cell();
    result.insert(result.end(), {rate, analysis::quotient(rate, peak)});
  }
  result.insert(result.end(), {note, depth});
  return result;
}

RowList LayerWriter::list(const RowList& rows, const std::vector<RowList>& bodies, std::int64_t depth) {
  std::vector<std::vector<Cell>>& lines = text_.report.table.rows;
  RowList written;
  for (const std::size_t row : rows) {
    if (!layers_.nodes[row].is_layer) {
      const bool is_fused = layers_.cell(row, "fused_into") != Cell();
      const std::string fate = is_fused ? "fused into " + text(row, "fused_into") : text(row, "status");
      std::vector<Cell>& line = lines.emplace_back(text_.report.table.columns.size() - 2, "");
      line.front() = full_name(row);
      line.insert(line.end(), {text(row, "type") + ", " + fate, depth});
      continue;
    }
    const std::size_t position = lines.size();
    lines.emplace_back();
    RowList all = list(bodies[row], bodies, depth + 1);
    all.push_back(row);
    lines[position] = cells(full_name(row), all, all.size() == 1, describe(row, all.size() - 1), depth);
    shares_.emplace_back(layers_.cell(row, "share"), layers_.nodes[row].outer ? text(row, "name") : full_name(row));
    written.insert(written.end(), all.begin(), all.end());
  }
  return written;
}

void LayerWriter::summarise(const std::vector<FoldedBlock>& blocks, double least_cost, std::int64_t depth) {
  std::vector<std::vector<Cell>>& lines = text_.report.table.rows;
  const auto is_shown = [&](const FoldedLayer& layer) {
    const std::optional<double> cost = cost_of(layers_, layer);
    return !cost || *cost >= least_cost;
  };
  for (const FoldedBlock& block : blocks) {
    if (block.copies > 0 && std::ranges::any_of(block.layers, is_shown)) {
      const std::string name = block.module.empty() ? "(block)" : analysis::path_text(block.module);
      lines.push_back(cells(fmt::format("{} x{}", name, block.copies), rows_within(block.layers), false, "", depth));
    }
    const std::int64_t own_depth = block.copies > 0 ? depth + 1 : depth;
    for (const FoldedLayer& layer : block.layers) {
      const RowList all = rows_within({&layer, 1});
      if (!is_shown(layer)) {
        left_out_.insert(left_out_.end(), all.begin(), all.end());
        continue;
      }
      const std::size_t copies = layer.rows.size();
      const std::string times = fmt::format(" x{}", copies);
      const bool is_implied = copies == std::max<std::size_t>(block.copies, 1);
      std::string note = describe(layer.rows.front(), (all.size() - 1) / copies);
      if (!layer.fused.empty()) note += "; fused: " + count_types(layers_, layer.fused);
      lines.push_back(cells(folded_name(layer, block.module.size()) + (is_implied ? "" : times), all,
                            layer.body.empty(), note, own_depth));
      shares_.emplace_back(layers_.sum(layer.rows, "share"), folded_name(layer, 0) + (copies > 1 ? times : ""));
      summarise(layer.body, least_cost, own_depth + 1);
    }
  }
}

LayerText LayerWriter::finish() && {
  if (!left_out_.empty())
    text_.remarks.push_back(fmt::format("Not shown: {} that take {} ({}): {}", counted(left_out_.size(), "small layer"),
                                        format_cell(layers_.sum(left_out_, "inference_ns"), Unit::nanoseconds),
                                        format_cell(layers_.sum(left_out_, "share"), Unit::fraction),
                                        count_types(layers_, left_out_)));
  std::erase_if(shares_, [](const auto& entry) { return !(analysis::number_in(entry.first) > 0); });
  std::ranges::stable_sort(shares_, std::greater(), [](const auto& entry) { return entry.first; });
  shares_.resize(std::min<std::size_t>(shares_.size(), 5));
  for (const auto& [share, name] : shares_)
    text_.costliest +=
        fmt::format("{}{} ({})", text_.costliest.empty() ? "" : ", ", name, format_cell(share, Unit::fraction));
  return std::move(text_);
}

}  // namespace

LayerText list_layers(const LayerReport& layers) {
  RowList top_level;
  std::vector<RowList> bodies(layers.nodes.size());
  for (std::size_t row = 0; row < layers.nodes.size(); ++row)
    (layers.nodes[row].outer ? bodies[*layers.nodes[row].outer] : top_level).push_back(row);
  LayerWriter writer(layers);
  writer.list(top_level, bodies, 0);
  return std::move(writer).finish();
}

LayerText summarise_layers(const LayerReport& layers) {
  const std::vector<FoldedBlock> blocks = analysis::fold_layers(layers);
  std::vector<double> costs;
  add_costs(layers, blocks, costs);
  if (layers.nodes.size() < std::min(costs.size(), kMostLayerRows) + kLeastGain) return list_layers(layers);

  double least_cost = 0;
  if (const auto whole = analysis::number_in(layers.figure("inference_ns"));
      whole && costs.size() >= kMostLayerRows + kLeastGain) {
    std::ranges::sort(costs, std::greater());
    least_cost = std::max(std::min(costs[kMostLayerRows - 1], kNotableShare * *whole), 1.0);
  }
  LayerWriter writer(layers);
  writer.summarise(blocks, least_cost, 0);
  LayerText text = std::move(writer).finish();

  RowList optimised_out;
  for (std::size_t row = 0; row < layers.nodes.size(); ++row) {
    if (!layers.nodes[row].is_layer && layers.cell(row, "fused_into") == Cell()) optimised_out.push_back(row);
  }
  if (!optimised_out.empty()) text.remarks.push_back("Optimised out: " + count_types(layers, optimised_out));
  const bool has_repeats = std::ranges::count(layers.nodes, true, &LayerReport::Node::is_layer) > std::ssize(costs);
  text.remarks.push_back(fmt::format("{}--by layer lists all {} nodes.",
                                     has_repeats ? "xN marks the sum over N copies. " : "", layers.nodes.size()));
  return text;
}

}  // namespace kernlap::exporter
