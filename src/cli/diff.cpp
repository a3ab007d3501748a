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
    runs.push_back(analysis::summarise_run(load_with_progress({&trace, 1}), options.subject, options.split));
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
  out.report(with_verdicts_in_line(comparison));
  if (!comparison.iteration.rows.empty())
    out.report(with_verdicts_in_line({"From one iteration to the next", comparison.iteration}));
}

/// Names the rows that are surely slower by over `percent`, and says whether there are any.
bool name_slower(const analysis::Table& table, double percent, std::string_view remark = {}) {
  bool any = false;
  for (const auto& row : table.rows) {
    const std::optional<double> ratio = analysis::number_in(row[table.column("ratio")]);
    if (!ratio || row[table.column("verdict")] != analysis::Cell("slower") || *ratio <= 1 + percent / 100) continue;
    print_error(fmt::format("{} is {:.1f}% slower, which is above {}%.{}", std::get<std::string>(row.front()),
                            100 * (*ratio - 1), percent, remark));
    any = true;
  }
  return any;
}

int gate(const analysis::Comparison& comparison, double percent) {
  const analysis::Table& table = comparison.table;
  if (std::ranges::none_of(table.rows, [&](const auto& row) { return row[table.column("ratio")] != analysis::Cell(); }))
    throw Error("--fail-above cannot decide, because no row has times on both sides.");
  if (name_slower(table, percent)) return 1;
  name_slower(comparison.iteration, percent,
              " That does not fail, because an iteration may now hold more work. To gate it, put it in a scope, and "
              "use --by layer.");
  return 0;
}

}  // namespace

int diff(const DiffOptions& options) {
  const std::vector<analysis::RunSummary> before = summarise_side(options.before, options);
  const analysis::Comparison comparison = analysis::compare(before, summarise_side(options.after, options));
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
