#include "analyse/export/terminal.hpp"

#include <cxxabi.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/text.hpp"
#include "trace/layout.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::Table;
using analysis::Unit;

std::string demangled(const std::string& name) {
  const std::string symbol = name.substr(0, name.find(' '));
  if (!symbol.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return text != nullptr ? text.get() + name.substr(symbol.size()) : name;
}

/// `name` within `width` columns. One that loses its middle gains a hash, so that it stays distinct.
std::string fitted(const std::string& name, std::size_t width) {
  std::string text = printable(name);
  if (display_width(text) <= width) return text;
  const std::string middle = fmt::format("...#{:06x}...", trace::stable_hash(name) >> 40);
  // No character takes more columns than bytes.
  std::size_t head = (width - middle.size()) * 3 / 5;
  std::size_t tail = text.size() - (width - middle.size() - head);
  const auto continues_character = [&](std::size_t i) { return (static_cast<unsigned char>(text[i]) & 0xc0) == 0x80; };
  while (continues_character(head)) --head;
  while (continues_character(tail)) ++tail;
  return text.substr(0, head) + middle + text.substr(tail);
}

/// The beginning of `text`, up to the next punctuation that is as strong as the comma or semicolon before it.
std::string_view item_after(char punctuation, std::string_view text) {
  if (punctuation != ',' && punctuation != ';') return {};
  const std::size_t end = text.find_first_of(punctuation == ',' ? ",;" : ";");
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

struct ShownColumn {
  std::string_view key;
  std::vector<std::string> texts;  ///< The heading, then the cells.
  std::size_t width = 0;
};

/// Whether a column would only say that all is as usual.
bool is_redundant(const Table& table, std::size_t rows, std::size_t column) {
  const std::string& key = table.columns[column].key;
  return std::ranges::all_of(std::span(table.rows).first(rows), [&](const auto& row) {
    return (key == "timed" && row[column] == row[table.column("count")]) || (key == "errors" && row[column] == Cell(0));
  });
}

bool is_estimate(const Table& table, std::size_t row, std::size_t column) {
  constexpr std::array<std::string_view, 4> kEstimated{"total_ns", "share", "mean_ns", "self_ns"};
  const std::size_t flag = table.column("estimated");
  return flag < table.columns.size() && table.rows[row][flag] == Cell(true) && table.rows[row][column] != Cell() &&
         std::ranges::count(kEstimated, table.columns[column].key) > 0;
}

/// Deep rows share one indent, which leaves room for their names.
std::string indent_of(const Table& table, std::size_t row, std::size_t width) {
  const std::size_t column = table.column("depth");
  const auto* depth = column < table.columns.size() ? std::get_if<std::int64_t>(&table.rows[row][column]) : nullptr;
  return std::string(depth != nullptr ? 2 * std::min<std::size_t>(*depth, width / 10) : 0, ' ');
}

std::size_t width_of(const std::vector<ShownColumn>& columns) {
  std::size_t width = 0;
  for (const ShownColumn& column : columns) width += 1 + column.width;
  return width;
}

std::vector<ShownColumn> number_columns(const Table& table, std::size_t rows, std::size_t room) {
  std::vector<ShownColumn> shown;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const analysis::Column& column = table.columns[index];
    if (column.heading.empty() || column.unit == Unit::text || is_redundant(table, rows, index)) continue;
    ShownColumn& next = shown.emplace_back(ShownColumn{column.key, {column.heading}});
    for (std::size_t row = 0; row < rows; ++row) {
      const Cell& cell = table.rows[row][index];
      // Only a time can be unknown. Other empty cells follow from that, or do not apply.
      const bool is_idle =
          table.column("count") < table.columns.size() && table.rows[row][table.column("count")] == Cell(0);
      const bool blank = cell == Cell() && (column.unit != Unit::nanoseconds || is_idle || column.key == "host_ns");
      next.texts.push_back(blank ? "-" : (is_estimate(table, row, index) ? "~" : "") + format_cell(cell, column.unit));
    }
    next.width = std::ranges::max(next.texts, {}, &std::string::size).size();
  }
  for (const std::string_view key :
       {"p99_ns", "min_ns", "median_ns", "max_ns", "of_peak_bytes", "of_peak_operations"}) {
    if (width_of(shown) > room) std::erase_if(shown, [&](const ShownColumn& column) { return column.key == key; });
  }
  return shown;
}

}  // namespace

std::string format_cell(const Cell& cell, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
  if (const auto* real = std::get_if<double>(&cell)) {
    if (unit == Unit::fraction) return fmt::format("{:.{}f}%", 100 * *real, *real >= 0.9995 ? 0 : 1);
    return unit == Unit::bytes_per_second ? format_bytes(*real) + "/s"
           : *real < 100                  ? fmt::format("{:.3g}", *real)
                                          : fmt::format("{:.0f}", *real);
  }
  const auto* number = std::get_if<std::int64_t>(&cell);
  if (number == nullptr) return "unknown";
  if (unit == Unit::nanoseconds) return format_duration(*number);
  return unit == Unit::bytes ? format_bytes(static_cast<double>(*number)) : std::to_string(*number);
}

void Terminal::paragraph(std::string_view text, std::string_view label) { wrap(text, label, "", true); }

void Terminal::remark(std::string_view text, std::string_view label) { wrap(text, label, "", false); }

void Terminal::wrap(std::string_view text, std::string_view label, const std::string& margin, bool keeps_paths) {
  const std::string safe = printable(text);
  std::string line = margin + std::string(label);
  bool line_has_word = false;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::string_view item = line_has_word ? item_after(line.back(), rest) : "";
    std::string word(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    // A path must stay whole to be of use.
    if (!keeps_paths || word.find('/') == std::string::npos) word = fitted(word, width_ - 2 - margin.size());
    // In a list of names, an item that fits on a line is not split.
    const bool keeps_item = !keeps_paths && display_width(item) + 2 + margin.size() <= width_;
    const std::size_t needed = std::max(display_width(word), keeps_item ? display_width(item) : 0);
    const bool fits = display_width(line) + (line_has_word ? 1 : 0) + needed <= width_;
    if (!fits && (line_has_word || !keeps_paths)) {
      out_ << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
      line = margin + "  ";
      line_has_word = false;
    }
    line += (line_has_word ? " " : "") + word;
    line_has_word = true;
  }
  out_ << line << '\n';
}

void Terminal::line(std::string_view text) { out_ << printable(text) << '\n'; }

void Terminal::quote(std::string_view text, std::size_t most_lines) {
  for (; !text.empty() && most_lines > 0; --most_lines) {
    const std::string_view line = text.substr(0, text.find('\n'));
    out_ << "  | " << printable(line, "\t") << '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  if (!text.empty()) out_ << "  | ... The rest is in `kernlap explain --format json`.\n";
}

void Terminal::overview(const analysis::Overview& overview) {
  if (overview.processes.rows.empty()) return;
  const auto name_of = [](const auto& row) { return std::get<std::string>(row.front()); };
  std::set<std::string> names;
  for (const auto& row : overview.processes.rows)
    names.insert(std::get<std::string>(row[overview.processes.column("title")]));
  const std::size_t processes = overview.processes.rows.size();
  paragraph(fmt::format(
      "{}{}: {} and {} in {}", fmt::join(names, ", "), processes > 1 ? " (" + counted(processes, "process") + ")" : "",
      counted(overview.calls, "API call"), counted(overview.commands, "command"), format_duration(overview.span)));
  const Table& devices = overview.devices;
  for (const auto& row : devices.rows) {
    const auto* busy = std::get_if<std::int64_t>(&row[devices.column("busy_ns")]);
    const Cell share = busy != nullptr && overview.span > 0
                           ? Cell(static_cast<double>(*busy) / static_cast<double>(overview.span))
                           : Cell();
    paragraph(busy == nullptr
                  ? name_of(row) +
                        (overview.is_sampled ? ": busy time needs every command, and this trace is sampled"
                         : overview.is_crowded
                             ? ": too many processes shared it to tell its busy time. --by process gives each one's"
                             : ": no usable timestamps")
                  : fmt::format("{}: busy {} ({} of that), clock error at most {}", name_of(row),
                                format_duration(*busy), format_cell(share, Unit::fraction),
                                format_cell(row[devices.column("clock_error_ns")], Unit::nanoseconds)));
  }
  phases(overview.phases, processes);
  iterations(overview.iterations);
  if (overview.is_whole && !overview.dropped && !overview.iterations.rows.empty())
    paragraph("Totals are for the whole run. --phase steady leaves out the rest.");
  if (overview.quantile_error > 0) paragraph(quantile_note(overview.quantile_error));
}

void Terminal::dropped(const Table& totals, std::string_view subject, std::size_t max_rows) {
  analysis::Report own{"Before that, in all that --keep has dropped", totals};
  std::erase_if(own.table.rows,
                [&](const auto& row) { return row[totals.column("subject")] != Cell(std::string(subject)); });
  if (!own.table.rows.empty()) report(own, max_rows);
}

std::string quantile_note(double error) {
  return fmt::format(
      "This long trace was read in parts. Counts, totals and extremes are exact, and medians and percentiles are "
      "within {:g}%.",
      100 * error);
}

void Terminal::phases(const Table& table, std::size_t processes) {
  std::vector<std::string> parts;
  for (const auto& row : table.rows) {
    if (row[1] != Cell(0))
      parts.push_back(format_cell(row[0], Unit::text) + ' ' + format_cell(row[1], Unit::nanoseconds));
  }
  if (!parts.empty())
    paragraph(fmt::format("{}", fmt::join(parts, ", ")),
              processes > 1 ? "Phases, summed over the processes: " : "Phases: ");
}

void Terminal::iterations(const Table& table) {
  constexpr std::size_t kMostProcesses = 4;
  for (const auto& row : std::span(table.rows).first(std::min(table.rows.size(), kMostProcesses))) {
    const auto cell = [&](const char* key) {
      return format_cell(row[table.column(key)], table.columns[table.column(key)].unit);
    };
    const auto number = [&](const char* key) { return std::get<std::int64_t>(row[table.column(key)]); };
    paragraph(fmt::format("{}{} of {}{}. Latency: median {}, from {} to {}",
                          table.rows.size() > 1 ? cell("process") + ": " : "", counted(number("count"), "iteration"),
                          row[table.column("scope")] != Cell() ? cell("scope") : counted(number("commands"), "command"),
                          row[table.column("period_ns")] != Cell() ? ", one every " + cell("period_ns") : "",
                          cell("median_ns"), cell("min_ns"), cell("max_ns")));
  }
}

void Terminal::report(const analysis::Report& report, std::size_t max_rows) {
  out_ << '\n' << report.title << (report.table.rows.empty() ? ": none\n" : "\n");
  if (report.table.rows.empty()) return;
  table(report.table, max_rows);
  if (!report.figures.empty()) figures(report.figures, "In all: ");
}

void Terminal::figures(const std::vector<analysis::Figure>& figures, std::string_view label) {
  std::vector<std::string> parts;
  parts.reserve(figures.size());
  for (const auto& [column, value] : figures) parts.push_back(column.heading + ' ' + format_cell(value, column.unit));
  paragraph(fmt::format("{}", fmt::join(parts, ", ")), label);
}

void Terminal::warnings(const std::vector<std::string>& warnings) {
  if (!warnings.empty()) out_ << '\n';
  for (const std::string& warning : warnings) paragraph(warning, "warning: ");
}

void Terminal::table(const Table& table, std::size_t max_rows) {
  const std::size_t rows = std::min(table.rows.size(), max_rows);
  std::vector<std::string> names{table.columns.front().heading};
  std::vector<std::string> indents{""};
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string& indent = indents.emplace_back(indent_of(table, row, width_));
    names.push_back(indent + fitted(demangled(std::get<std::string>(table.rows[row].front())), width_ - indent.size()));
  }
  const std::vector<ShownColumn> columns = number_columns(table, rows, width_ - names.front().size());

  // Names that do not fit beside the numbers get a line of their own. Spare room goes between the columns.
  const std::size_t room = width_ - std::min(width_, width_of(columns));
  const std::size_t name_width = std::min(room, display_width(std::ranges::max(names, {}, display_width)));
  const std::size_t gap = room - name_width >= columns.size() ? 2 : 1;
  // A tree's notes name its rows, which have slashes but are no files.
  const bool is_tree = table.column("depth") < table.columns.size();
  for (std::size_t line = 0; line <= rows; ++line) {
    // A row with no numbers has its note beside its name.
    const std::size_t note = table.column("note");
    const std::string remark =
        line > 0 && note < table.columns.size() ? format_cell(table.rows[line - 1][note], Unit::text) : "";
    if (std::ranges::all_of(columns, [&](const ShownColumn& column) { return column.texts[line].empty(); })) {
      const std::string name = fitted(names[line].substr(indents[line].size()), width_ - indents[line].size() - 3);
      wrap(remark, "  " + name + ": ", indents[line], !is_tree);
      continue;
    }
    const bool own_line = display_width(names[line]) > name_width;
    if (own_line) out_ << names[line] << '\n';
    out_ << fmt::format("{:{}}", own_line ? "" : names[line], name_width);
    for (const ShownColumn& column : columns) out_ << fmt::format("{:>{}}", column.texts[line], gap + column.width);
    out_ << '\n';
    if (!remark.empty()) wrap(remark, "  ", indents[line], !is_tree);
    for (std::size_t index = 1; line > 0 && index < table.columns.size(); ++index) {
      const auto* text = std::get_if<std::string>(&table.rows[line - 1][index]);
      const std::string& heading = table.columns[index].heading;
      if (text != nullptr && !text->empty() && !heading.empty() && table.columns[index].unit == Unit::text)
        paragraph(*text, "  " + heading + ": ");
    }
  }
  if (rows < table.rows.size()) out_ << "... and " << table.rows.size() - rows << " more\n";
}

}  // namespace kernlap::exporter
