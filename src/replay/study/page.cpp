#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "replay/study/advice.hpp"
#include "replay/study/facts.hpp"
#include "replay/study/outputs.hpp"

namespace kernlap::replay {
namespace {

constexpr std::string_view kStyle =
#include "page.css.inc"
    ;

/// Lines that ran are shown with this many around them, since a program's source may hold many other kernels.
constexpr std::uint64_t kContextLines = 6;

std::string html(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text, "\t\n"))
    safe += std::string_view("&<>\"'").find(letter) != std::string_view::npos ? fmt::format("&#{};", int{letter})
                                                                              : std::string(1, letter);
  return safe;
}

std::string anchor_of(std::size_t study, const std::string& file, std::uint64_t line) {
  return html(fmt::format("{}-{}-{}", study, file, line));
}

void write_table(std::ostream& out, const analysis::Table& table) {
  out << "<table class=summary><tr>";
  const auto is_shown = [](const analysis::Column& column) { return !column.heading.empty() || column.key == "note"; };
  for (const analysis::Column& column : table.columns) out << (is_shown(column) ? "<th>" + html(column.heading) : "");
  for (const std::vector<analysis::Cell>& row : table.rows) {
    out << "\n<tr>";
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (is_shown(table.columns[index]))
        out << "<td>" << html(exporter::format_cell(row[index], table.columns[index].unit));
    }
  }
  out << "</table>\n";
}

void write_listing(std::ostream& out, const Study& study, std::size_t position, const SourceFile& file) {
  std::map<std::uint64_t, const LineCounts*> marked;
  double most = 0;
  for (const Advice& advice : advice_for(study)) {
    if (advice.file == file.name) marked[advice.line] = nullptr;
  }
  for (const LineCounts& line :
       study.line_source() != nullptr ? std::span(study.line_source()->lines) : std::span<const LineCounts>()) {
    if (line.line == 0) continue;
    most = std::max(most, cost_of(study, line));
    if (line.file == file.name) marked[line.line] = &line;
  }
  if (marked.empty()) return;
  out << fmt::format("<div class=listing><table><tr><th>{}<th>{}<th>{}<th>line<th>{}\n", kLineHeadings[0],
                     kLineHeadings[1], kLineHeadings[2], html(file.name));
  std::uint64_t number = 0;
  std::uint64_t last_shown = 0;
  for (const std::string_view text : lines_of(file.text)) {
    const auto near = marked.lower_bound(++number > kContextLines ? number - kContextLines : 0);
    if (near == marked.end() || near->first > number + kContextLines) continue;
    if (std::exchange(last_shown, number) + 1 != number) out << "<tr><td colspan=5 class=muted>...\n";
    const LineCounts* line = marked.contains(number) ? marked.at(number) : nullptr;
    const auto [runs, active, sectors] = line != nullptr ? cells_of(study, *line) : std::array<std::string, 3>();
    out << fmt::format("<tr id=\"{}\" style=\"--heat:{:.2f}\"><td>{}<td>{}<td>{}<td class=muted>{}<td>{}</td>\n",
                       anchor_of(position, file.name, number),
                       line != nullptr ? 0.45 * cost_of(study, *line) / most : 0, runs, active, sectors, number,
                       html(text));
  }
  out << "</table></div>\n";
}

void write_study(std::ostream& out, const Study& study, std::size_t position) {
  out << fmt::format("<h2>{}, launch {}</h2>\n<dl>", html(study.launch.kernel), study.launch.number);
  for (const std::vector<Fact>& facts : {facts_of_trial(study), facts_of_limits(study)}) {
    for (const Fact& fact : facts) out << "<dt>" << html(fact.label) << "<dd>" << html(fact.text) << '\n';
  }
  out << "</dl>\n";
  if (!study.trial().result.log.empty()) out << "<pre>" << html(study.trial().result.log) << "</pre>\n";
  if (study.is_sweep) write_table(out, table_of({&study, 1}));
  out << "<ol>";
  for (const Advice& advice : advice_for(study)) {
    out << "<li>";
    if (advice.line != 0)
      out << fmt::format("<a href=\"#{}\">{}:{}</a>: ", anchor_of(position, advice.file, advice.line),
                         html(advice.file), advice.line);
    out << html(advice.text) << '\n';
  }
  out << "</ol>\n";
  if (study.line_source() != nullptr)
    out << "<p class=muted>" << html(caption_of_lines(study)) << " The shading is a rough estimate of its cost.</p>\n";
  for (const SourceUnit& unit : study.sources) {
    for (const SourceFile& file : unit.files) write_listing(out, study, position, file);
  }
}

}  // namespace

void write_page(std::ostream& out, std::span<const Study> studies) {
  out << "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
         "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; img-src "
         "data:\">\n"
         "<meta name=viewport content=\"width=device-width, initial-scale=1\"><link rel=icon href=\"data:,\">\n"
         "<title>kernlap replay</title><style>"
      << kStyle << "</style>\n<h1>kernlap replay</h1>\n";
  if (studies.size() > 1) write_table(out, table_of(studies));
  for (std::size_t position = 0; position < studies.size(); ++position) write_study(out, studies[position], position);
}

}  // namespace kernlap::replay
