#include <fmt/format.h>

#include <iostream>

#include "analyse/export/csv.hpp"
#include "analyse/export/json.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {
namespace {

/// A comma separates runs, unless the whole is a path.
std::vector<analysis::RunSummary> summarise_side(const std::string& list, const DiffOptions& options) {
  std::vector<analysis::RunSummary> runs;
  std::set<std::filesystem::path> seen;
  std::error_code ignored;
  const bool is_one = std::filesystem::exists(list, ignored);
  for (std::size_t begin = 0, end = 0; begin <= list.size(); begin = end + 1) {
    end = is_one ? list.size() : std::min(list.find(',', begin), list.size());
    const std::filesystem::path trace = list.substr(begin, end - begin);
    const timeline::Source source = open_traces({&trace, 1}, options.sites);
    runs.push_back(analysis::summarise_run(survey_of(source, options.selection), options.subject, options.split));
    if (!seen.insert(std::filesystem::canonical(trace)).second)
      throw Error(fmt::format("{} is listed twice, and one run is no repeat of itself.", trace.string()));
  }
  return runs;
}

/// The verdict becomes a column beside the numbers.
analysis::Report with_verdicts_in_line(analysis::Report report) {
  report.table.columns[report.table.column("verdict")].unit = analysis::Unit::count;
  report.table.columns[report.table.column("note")].heading.clear();
  for (auto& row : report.table.rows) {
    for (const char* key : {"before", "after"}) {
      if (row[report.table.column(key + std::string("_count"))] == analysis::Cell(0))
        row[report.table.column(key + std::string("_ns"))] = "-";
    }
  }
  return report;
}

void print_comparison(exporter::Terminal& out, const analysis::Comparison& comparison) {
  analysis::Report totals{"After against before, in all", comparison.totals};
  const std::string unit = comparison.total_unit == "run" ? "" : ", per " + comparison.total_unit;
  const std::map<std::string, std::string> names{{"total", "total (steady state" + unit + ")"},
                                                 {"device", "its device time"},
                                                 {"iteration", "one iteration"},
                                                 {"run", "whole run"}};
  if (comparison.total_unit == "iteration")
    std::erase_if(totals.table.rows, [](const auto& row) { return row.front() == analysis::Cell("iteration"); });
  for (auto& row : totals.table.rows) {
    row.front() = names.at(std::get<std::string>(row.front()));
    if (!comparison.regrouped.empty()) row[totals.table.column("note")] = "";  // A warning says it once.
  }
  out.report(with_verdicts_in_line(totals));
  out.report(with_verdicts_in_line(comparison));
}

/// Names the row if it is surely slower by over `percent`, and says whether it is.
bool name_if_slower(const analysis::Table& table, const std::vector<analysis::Cell>& row, double percent) {
  const std::optional<double> ratio = analysis::number_in(row[table.column("ratio")]);
  if (!ratio || row[table.column("verdict")] != analysis::Cell("slower") || *ratio <= 1 + percent / 100) return false;
  print_error(fmt::format("{} is {:.1f}% slower, which is above {}%.", std::get<std::string>(row.front()),
                          100 * (*ratio - 1), percent));
  return true;
}

int gate(const analysis::Comparison& comparison, double percent) {
  const analysis::Table& table = comparison.table;
  const std::vector<analysis::Cell>* total = comparison.total("total");
  bool fails = total != nullptr && name_if_slower(table, *total, percent);
  for (const auto& row : table.rows) fails = name_if_slower(table, row, percent) || fails;
  if (fails) return 1;
  if (!comparison.regrouped.empty()) {
    throw Error(
        fmt::format("--fail-above cannot decide, because the work of {} may only have been regrouped. Say what is "
                    "the same work on both sides, with --per.",
                    comparison.regrouped.front()));
  }
  const auto has_ratio = [&](const auto& row) { return row[table.column("ratio")] != analysis::Cell(); };
  if (comparison.total("device") == nullptr && std::ranges::none_of(table.rows, has_ratio))
    throw Error("--fail-above cannot decide, because no row has times on both sides.");
  return 0;
}

}  // namespace

int diff(const DiffOptions& options) {
  const std::vector<analysis::RunSummary> before = summarise_side(options.before, options);
  const analysis::Comparison comparison =
      analysis::compare(before, summarise_side(options.after, options), options.per);
  if (options.format == Format::json) {
    exporter::write_json(std::cout, comparison);
  } else {
    exporter::Terminal out = options.format == Format::table ? standard_output() : standard_error();
    options.format == Format::table ? print_comparison(out, comparison)
                                    : exporter::write_csv(std::cout, comparison.table);
    out.warnings(comparison.warnings);
  }
  flush_output();
  return options.fail_above ? gate(comparison, *options.fail_above) : 0;
}

}  // namespace kernlap::cli
