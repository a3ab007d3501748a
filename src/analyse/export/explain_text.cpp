#include "analyse/export/explain_text.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::Table;
using analysis::Unit;

std::string time_and_share(Nanoseconds time, Nanoseconds span) {
  return fmt::format(
      "{} ({})", format_duration(time),
      format_cell(span > 0 ? Cell(static_cast<double>(time) / static_cast<double>(span)) : Cell(), Unit::fraction));
}

void print_time(Terminal& out, const analysis::Explanation& explanation, Nanoseconds span) {
  const std::size_t devices = explanation.devices.rows.size();
  out.paragraph(fmt::format("From the first enqueue to the last command's end{}: {}, after {} of setup.",
                            devices > 1 ? fmt::format(", summed over {} devices or processes", devices) : "",
                            format_duration(span), format_duration(explanation.setup.value_or(0))));
  out.iterations(explanation.iterations);
  out.paragraph("");
  out.paragraph(time_and_share(explanation.busy.value_or(0), span), fmt::format("{:18}", "busy"));
  for (const auto& row : explanation.idle.rows) {
    if (row[1] == Cell(0)) continue;
    out.paragraph(std::get<std::string>(row[3]), fmt::format("idle: {:12}{:16}", std::get<std::string>(row[0]),
                                                             time_and_share(std::get<std::int64_t>(row[1]), span)));
  }
  out.paragraph("");
  out.paragraph(fmt::format(
      "kernlap's own reading of timestamps took {}. What the driver charges for timing each launch is not in "
      "that figure; --sample lowers both.",
      time_and_share(explanation.overhead.value_or(0), span)));
}

void print_findings(Terminal& out, const Table& findings) {
  std::size_t number = 0;
  for (const auto& row : findings.rows) {
    const auto cell = [&](const char* key) {
      return format_cell(row[findings.column(key)], findings.columns[findings.column(key)].unit);
    };
    const std::string share = row[findings.column("share")] != Cell() ? fmt::format(" ({})", cell("share")) : "";
    const std::string stake =
        row[findings.column("at_stake_ns")] != Cell() ? fmt::format(": {}{} at stake", cell("at_stake_ns"), share) : "";
    out.paragraph("");
    out.paragraph(cell("title") + stake, fmt::format("{}. ", ++number));
    out.paragraph(cell("evidence"), "  ");
    out.paragraph(cell("advice"), "  Try: ");
  }
}

}  // namespace

void print_explanation(Terminal& out, const analysis::Explanation& explanation) {
  constexpr std::size_t kPathRows = 8;
  if (explanation.span) print_time(out, explanation, *explanation.span);
  if (!explanation.critical_path.empty()) out.report({"On the critical path", explanation.path_totals}, kPathRows);
  print_findings(out, explanation.findings);
  if (explanation.span && explanation.findings.rows.empty()) {
    out.paragraph("");
    out.paragraph("No findings. To go faster, speed up the kernels on the critical path.");
  }
}

}  // namespace kernlap::exporter
