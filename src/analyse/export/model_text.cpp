#include "analyse/export/model_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "analyse/export/layer_text.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::LayerReport;
using analysis::Table;
using analysis::Unit;

/// Enough for the parts of a transformer's block, and what is around it.
constexpr std::size_t kMostLeadingModules = 12;
/// A module of one layer is in the layers' table, but without one this large its parent's time would be a puzzle.
constexpr double kLargeShare = 0.05;

std::string model_figure(const LayerReport& report, const char* key, Unit unit = Unit::count) {
  return format_cell(report.figure(key), unit);
}

std::string counted_figure(const LayerReport& report, const char* key, const char* noun) {
  return fmt::format("{} {}{}", model_figure(report, key), noun, report.figure(key) == Cell(1) ? "" : "s");
}

std::string latency_text(const LayerReport& report, const char* noun) {
  const auto time = [&](const char* key) { return model_figure(report, key, Unit::nanoseconds); };
  return fmt::format("median {}, min {}, p99 {} ({}, unprofiled)", time("latency_ns/median"), time("latency_ns/min"),
                     time("latency_ns/p99"), counted_figure(report, "inferences", noun));
}

void print_totals(Terminal& out, const analysis::Report& totals) { out.report({totals.title, totals.table}); }

/// Indents each module under its parent, whose name it then need not repeat.
analysis::Report as_tree(analysis::Report modules) {
  Table& table = modules.table;
  std::map<Cell, std::int64_t> depths;
  for (std::vector<Cell>& row : table.rows) {
    const Cell parent = row[table.column("parent")];
    const std::int64_t depth = depths[row.front()] = parent != Cell() ? depths[parent] + 1 : 0;
    if (const auto* prefix = std::get_if<std::string>(&parent)) {
      std::string& name = std::get<std::string>(row.front());
      // The numbers in the two may differ, but the parts are as many.
      for (auto parts = std::ranges::count(*prefix, '/') + 1; parts > 0; --parts) name.erase(0, name.find('/') + 1);
    }
    row.emplace_back(depth);
  }
  table.columns.push_back({"depth"});
  return modules;
}

/// The costliest modules; none if they would only repeat the rows of another table.
analysis::Report leading_modules(const LayerReport& layers) {
  analysis::Report modules = analysis::by_module(layers);
  Table& table = modules.table;
  const std::vector<std::vector<Cell>> all = std::exchange(table.rows, {});
  const auto cell = [&](std::size_t row, const char* key) { return all[row][table.column(key)]; };
  std::vector<std::size_t> shown;
  bool has_modules = false;
  for (std::size_t row = 0; row < all.size(); ++row) {
    const bool has_several_layers = cell(row, "layers") > cell(row, "copies");
    has_modules |= has_several_layers && cell(row, "name") != Cell(analysis::kNoModule);
    if (has_several_layers || cell(row, "parent") == Cell() || analysis::number_in(cell(row, "share")) >= kLargeShare)
      shown.push_back(row);
  }
  if (!has_modules || all.size() < 2) return {};
  // A parent takes at least its children's time and comes before them, so it stays if they do.
  std::ranges::stable_sort(shown, std::greater(), [&](std::size_t row) { return cell(row, "share"); });
  shown.resize(std::min(shown.size(), kMostLeadingModules));
  std::ranges::sort(shown);
  for (const std::size_t row : shown) table.rows.push_back(all[row]);
  if (shown.size() < all.size()) modules.title = "Main modules, for " + layers.period;
  return as_tree(std::move(modules));
}

analysis::Report totals_by(const LayerReport& layers, analysis::ModelRows by) {
  return by == analysis::ModelRows::module ? as_tree(analysis::by_module(layers)) : analysis::by_type(layers);
}

void print_beginning(Terminal& out, const analysis::ModelReport& report, analysis::ModelRows by) {
  out.paragraph(fmt::format("{} on {}", model_figure(report, "model"), model_figure(report, "device")));
  if (report.decoding && report.decoding->prompt) {
    const LayerReport& prompt = *report.decoding->prompt;
    print_totals(out, totals_by(prompt, by));
    out.paragraph("");
    out.paragraph(fmt::format("{}; {} of device time", counted_figure(prompt, "length", "token"),
                              model_figure(prompt, "inference_ns", Unit::nanoseconds)),
                  "Prompt:       ");
    out.paragraph(latency_text(prompt, "run"), "Latency:      ");
  }
  print_totals(out, totals_by(report, by));
}

/// The shares are of the device's time, so they hide this.
void print_host_work(Terminal& out, const analysis::Table& layers) {
  std::map<std::string, double> times;
  for (const auto& row : layers.rows) {
    if (row[layers.column("engine")] == analysis::Cell("host"))
      times[format_cell(row[layers.column("type")], Unit::text)] +=
          analysis::number_in(row[layers.column("host_ns")]).value_or(NAN);
  }
  std::vector<std::pair<double, std::string>> ranked;
  double total = 0;
  for (const auto& [type, time] : times) total += ranked.emplace_back(time, type).first;
  if (ranked.empty() || std::isnan(total)) return;
  std::ranges::sort(ranked, std::greater());
  out.paragraph(fmt::format("{} besides, in {}", format_cell(std::int64_t{std::llround(total)}, Unit::nanoseconds),
                            fmt::join(ranked | std::views::values, ", ")),
                "On the host:  ");
}

void print_unit_peaks(Terminal& out, const analysis::Table& layers) {
  std::set<std::string> peaks;
  for (const auto& row : layers.rows) {
    const analysis::Cell& units = row[layers.column("matrix_units")];
    const analysis::Cell& peak = row[layers.column("peak_gflops")];
    if (units != analysis::Cell() && peak != analysis::Cell())
      peaks.insert(fmt::format("{} at {} GFLOP/s", format_cell(units, Unit::text), format_cell(peak, Unit::count)));
  }
  if (!peaks.empty())
    out.paragraph(fmt::format("{}; the peak for the layers that use them", fmt::join(peaks, ", ")), "Matrix units: ");
}

void print_ending(Terminal& out, const analysis::ModelReport& report, const std::string& costliest) {
  out.paragraph("");
  if (!costliest.empty()) out.remark(costliest, "Most time:    ");
  out.paragraph(fmt::format("{} GFLOP/s and {} GB/s, measured once and cached", model_figure(report, "peak_gflops"),
                            model_figure(report, "peak_gbytes_per_second")),
                "Device peaks: ");
  print_unit_peaks(out, report.table);
  out.paragraph(
      fmt::format("{} for {}; {} of memory; {}", model_figure(report, "inference_ns", Unit::nanoseconds), report.period,
                  model_figure(report, "device_bytes", Unit::bytes), counted_figure(report, "queues", "queue")),
      "Device time:  ");
  print_host_work(out, report.table);
  if (const std::optional<double> deviation = analysis::number_in(report.deviation); report.precision != "float32") {
    out.paragraph(report.precision +
                      (deviation ? fmt::format(", which moves the outputs by up to {:.1e} of their norm", *deviation)
                                 : ", in which an output overflows or changes its shape"),
                  "Precision:    ");
  }
  out.paragraph(latency_text(report, report.decoding ? "token" : "run"), "Latency:      ");
  if (!report.decoding) return;
  out.paragraph(fmt::format("{}", fmt::join(report.decoding->tokens, " ")), "Tokens:       ");
  out.paragraph(format_cell(report.decoding->tokens_per_second, Unit::count) + " tokens per second, unprofiled",
                "Rate:         ");
}

}  // namespace

void print_model(Terminal& out, const analysis::ModelReport& report, bool folds) {
  print_beginning(out, report, analysis::ModelRows::type);
  if (const analysis::Report modules = leading_modules(report); !modules.table.rows.empty()) print_totals(out, modules);
  const LayerText layers = folds ? summarise_layers(report) : list_layers(report);
  out.report(layers.report);
  if (!layers.remarks.empty()) out.paragraph("");
  for (const std::string& remark : layers.remarks) out.remark(remark);
  print_ending(out, report, layers.costliest);
}

void print_model_totals(Terminal& out, const analysis::ModelReport& report, analysis::ModelRows by) {
  print_beginning(out, report, by);
  print_ending(out, report, summarise_layers(report).costliest);
}

}  // namespace kernlap::exporter
