#include "analyse/export/model_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::Table;
using analysis::Unit;

/// The columns that fit a terminal, and the text ones as a note below each row.
analysis::Report for_terminal(const analysis::ModelReport& report) {
  const Table& full = report.table;
  analysis::Report shown{report.title, {{{"name", "layer"}}}};
  for (const char* key :
       {"inference_ns", "host_ns", "share", "gflops", "of_peak_operations", "gbytes_per_second", "of_peak_bytes"})
    shown.table.columns.push_back(full.columns[full.column(key)]);
  for (const auto& row : full.rows) {
    const auto text = [&](const char* key) { return format_cell(row[full.column(key)], Unit::text); };
    const bool ran = row[full.column("engine")] != Cell();
    std::vector<Cell>& cells = shown.table.rows.emplace_back();
    for (const analysis::Column& column : shown.table.columns)
      cells.push_back(ran || cells.empty() ? row[full.column(column.key)] : Cell(""));
    const std::string how = text("engine") == "host" ? "on the host" : "as " + text("kernel");
    cells.emplace_back(ran ? fmt::format("{} {}: {} -> {}", text("type"), how, text("inputs"), text("outputs"))
                       : row[full.column("fused_into")] != Cell()
                           ? fmt::format("{}, fused into {}", text("type"), text("fused_into"))
                           : fmt::format("{}, {}", text("type"), text("status")));
  }
  shown.table.columns.push_back({"note"});
  return shown;
}

std::string costliest(const Table& table) {
  const std::size_t share = table.column("share");
  std::vector<const std::vector<Cell>*> rows;
  for (const auto& row : table.rows) {
    if (analysis::number_in(row[share]) > 0) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](const auto* row) { return (*row)[share]; });
  rows.resize(std::min<std::size_t>(rows.size(), 5));
  std::vector<std::string> parts;
  parts.reserve(rows.size());
  for (const auto* row : rows)
    parts.push_back(
        fmt::format("{} ({})", format_cell(row->front(), Unit::text), format_cell((*row)[share], Unit::fraction)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void print_model(Terminal& out, const analysis::ModelReport& report, bool shows_layers) {
  const auto figure = [&](const char* key, Unit unit = Unit::count) { return format_cell(report.figure(key), unit); };
  const auto time = [&](const char* key) { return figure(key, Unit::nanoseconds); };
  out.paragraph(fmt::format("{} on {}", figure("model"), figure("device")));
  const analysis::Report types = analysis::by_type(report);
  out.report({types.title, types.table});
  if (shows_layers) out.report(for_terminal(report));
  out.paragraph("");
  if (const std::string layers = costliest(report.table); !layers.empty()) out.paragraph(layers, "Most time:    ");
  out.paragraph(fmt::format("{} GFLOP/s and {} GB/s, measured once and cached", figure("peak_gflops"),
                            figure("peak_gbytes_per_second")),
                "Device peaks: ");
  out.paragraph(fmt::format("{} for each inference; {} of memory; {} queue{}", time("inference_ns"),
                            figure("device_bytes", Unit::bytes), figure("queues"), figure("queues") == "1" ? "" : "s"),
                "Device time:  ");
  out.paragraph(
      fmt::format("median {}, min {}, p99 {} ({} run{}, unprofiled)", time("latency_ns/median"), time("latency_ns/min"),
                  time("latency_ns/p99"), figure("inferences"), figure("inferences") == "1" ? "" : "s"),
      "Latency:      ");
}

}  // namespace kernlap::exporter
