#include "analyse/export/explain_text.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::Table;
using analysis::Unit;

std::string time_and_share(Nanoseconds time, Nanoseconds whole, const char* of_what = "") {
  return fmt::format(
      "{} ({}{})", format_duration(time),
      format_cell(whole > 0 ? Cell(static_cast<double>(time) / static_cast<double>(whole)) : Cell(), Unit::fraction),
      of_what);
}

/// A row for each cause, and a column for each phase.
analysis::Report account_by_cause(const analysis::Explanation& explanation) {
  Table table{{{"name", "cause"}, {"total_ns", "total", Unit::nanoseconds}, {"share", "share", Unit::fraction}}};
  for (const auto& phase : explanation.phases.rows) {
    const auto& name = std::get<std::string>(phase[0]);
    if (phase[1] != Cell(0)) table.columns.push_back({name, name, Unit::count});
  }
  for (const auto& entry : explanation.account.rows) {
    auto row = std::ranges::find(table.rows, entry[1], [](const auto& cells) { return cells.front(); });
    if (row == table.rows.end()) {
      row = table.rows.emplace(row, table.columns.size());
      (*row)[0] = entry[1];
      (*row)[1] = 0;
    }
    const Nanoseconds time = std::get<std::int64_t>(entry[2]);
    const Nanoseconds total = std::get<std::int64_t>((*row)[1]) + time;
    (*row)[1] = total;
    (*row)[2] = static_cast<double>(total) / static_cast<double>(explanation.wall);
    (*row)[table.column(std::get<std::string>(entry[0]))] = format_duration(time);
  }
  std::ranges::stable_sort(table.rows, std::greater(), [](const auto& row) { return row[1]; });
  return {"Where the wall time went: to the device, or to why it was idle", std::move(table)};
}

/// What a saving is a share of.
struct Whole {
  Nanoseconds time;
  const char* name;
};

void print_finding(Terminal& out, const analysis::Explanation& explanation, std::size_t index, int number,
                   const Whole& whole) {
  constexpr std::size_t kLogLines = 12;
  constexpr std::size_t kSites = 3;
  const Table& findings = explanation.findings;
  const auto text = [&](const char* key) {
    const auto* value = std::get_if<std::string>(&findings.rows[index][findings.column(key)]);
    return value != nullptr ? *value : "";
  };
  out.paragraph(text("title"), fmt::format("{}. ", number));
  if (const auto* saving = std::get_if<std::int64_t>(&findings.rows[index][findings.column("saving_ns")]))
    out.paragraph(fmt::format("{} {}.", time_and_share(*saving, whole.time, whole.name), text("assumption")),
                  "  Predicted saving: ");
  out.paragraph(text("evidence"), "  ");
  out.quote(text("log"), kLogLines);
  for (const timeline::Frame& site : explanation.sites[index] | std::views::take(kSites))
    out.line("  At: " + site.text(true));
  out.paragraph(text("advice"), "  Try: ");
}

/// Where something repeats, start-up and the steady state have a section each. That with the first finding comes first.
void print_findings(Terminal& out, const analysis::Explanation& explanation) {
  const Table& findings = explanation.findings;
  const bool has_sections = !explanation.iterations.rows.empty();
  const Whole run{explanation.wall, " of the run"};
  const Whole steady_state{std::get<std::int64_t>(explanation.phases.rows[analysis::kSteady][1]),
                           " of the steady state"};
  const auto is_steady = [&](std::size_t index) {
    return has_sections && findings.rows[index][findings.column("phase")] == Cell("steady");
  };
  int number = 0;
  for (const bool steady : {is_steady(0), !is_steady(0)}) {
    bool is_first = true;
    for (std::size_t index = 0; index < findings.rows.size(); ++index) {
      if (is_steady(index) != steady) continue;
      out.paragraph("");
      if (has_sections && std::exchange(is_first, false)) out.paragraph(steady ? "In the steady state" : "At start-up");
      // Compiling may be spread over several phases.
      const bool fits = findings.rows[index][findings.column("saving_ns")] <= Cell(steady_state.time);
      print_finding(out, explanation, index, ++number, steady && fits ? steady_state : run);
    }
  }
}

}  // namespace

void print_explanation(Terminal& out, const analysis::Explanation& explanation, std::size_t processes) {
  constexpr std::size_t kPathRows = 6;
  if (explanation.wall == 0) return;
  out.paragraph(
      format_duration(explanation.wall) + (processes > 1 ? fmt::format(", summed over {} processes", processes) : ""),
      "Wall time: ");
  if (explanation.predicted) {
    const Nanoseconds change = *explanation.predicted - explanation.wall;
    out.paragraph(fmt::format("{}, which is {} {}", format_duration(*explanation.predicted),
                              time_and_share(std::abs(change), explanation.wall), change > 0 ? "more" : "less"),
                  "Predicted with --what-if: ");
  }
  out.phases(explanation.phases, 1);
  out.iterations(explanation.iterations);
  if (explanation.quantile_error > 0) out.paragraph(quantile_note(explanation.quantile_error));
  if (!explanation.findings.rows.empty()) {
    print_findings(out, explanation);
    if (!explanation.hint.empty()) {
      out.paragraph("");
      out.paragraph(explanation.hint);
    }
  } else if (explanation.span) {
    out.paragraph("");
    out.paragraph(
        "No findings: no change that kernlap knows of would save 5%. To go faster, speed up what is on the critical "
        "path.");
  }
  out.report(account_by_cause(explanation));
  if (explanation.overhead) {
    out.paragraph(fmt::format(
        "kernlap's own reading of timestamps took {}. That leaves out what the driver charges for timing each launch.",
        time_and_share(*explanation.overhead, explanation.wall)));
  }
  if (!explanation.path_totals.rows.empty())
    out.report({"On the critical path, from the first enqueue", explanation.path_totals}, kPathRows);
}

}  // namespace kernlap::exporter
