// Text for people. Nothing from a trace reaches the terminal unescaped.
#pragma once

#include <limits>
#include <ostream>

#include "analyse/report/overview.hpp"

namespace kernlap::exporter {

class Terminal {
 public:
  Terminal(std::ostream& out, std::size_t width) : out_(out), width_(width) {}

  /// Wraps `text` at spaces. `label` begins the first line, and the others are indented.
  void paragraph(std::string_view text, std::string_view label = {});
  /// The same for text whose words are names. One that is too long for a line loses its middle, even with slashes.
  void remark(std::string_view text, std::string_view label = {});
  /// One line, however long, so that an editor can follow a file and line in it.
  void line(std::string_view text);
  /// Text whose lines are to stay as they are, such as a build log.
  void quote(std::string_view text, std::size_t most_lines);
  void overview(const analysis::Overview& overview);
  /// These take Run's tables.
  void phases(const analysis::Table& table, std::size_t processes);
  void iterations(const analysis::Table& table);
  /// A column "note" is printed below each row, and a column "depth" indents it.
  void report(const analysis::Report& report, std::size_t max_rows = std::numeric_limits<std::size_t>::max());
  /// Those of one subject, as `--by` names it.
  void dropped(const analysis::Table& totals, std::string_view subject,
               std::size_t max_rows = std::numeric_limits<std::size_t>::max());
  void figures(const std::vector<analysis::Figure>& figures, std::string_view label = {});
  void warnings(const std::vector<std::string>& warnings);

 private:
  /// `margin` goes before every line, and `label` after it in the first.
  void wrap(std::string_view text, std::string_view label, const std::string& margin, bool keeps_paths);
  void table(const analysis::Table& table, std::size_t max_rows);

  std::ostream& out_;
  std::size_t width_;
};

std::string quantile_note(double error);

std::string format_cell(const analysis::Cell& cell, analysis::Unit unit);

}  // namespace kernlap::exporter
