// What every analysis returns, and every output format prints.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analyse/table/durations.hpp"
#include "analyse/table/estimate.hpp"
#include "analyse/table/site_times.hpp"
#include "base/clock.hpp"
#include "base/ranks.hpp"

namespace kernlap::analysis {

enum class Unit : std::uint8_t { text, count, nanoseconds, bytes, bytes_per_second, fraction };

/// std::monostate is a value that is not known, or that does not apply.
using Cell = std::variant<std::monostate, std::int64_t, double, bool, std::string>;

/// Empty unless it holds a number.
std::optional<double> number_in(const Cell& cell);

struct Column {
  std::string key;      ///< In JSON and CSV.
  std::string heading;  ///< In a terminal, which leaves the column out if this is empty.
  Unit unit = Unit::text;
};

/// The first column holds the rows' names.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;

  /// The position of a column; columns.size() if there is none.
  std::size_t column(std::string_view key) const;
  /// From terminals.
  void hide(std::initializer_list<std::string_view> keys);
};

inline const std::vector<Column> kSiteColumns{{"file"}, {"line", "", Unit::count}, {"function"}, {"module"}};
/// For kSiteColumns.
std::vector<Cell> cells_of(const timeline::Frame& site);

/// A "/" in its key nests it in JSON.
struct Figure {
  Column column;
  Cell value;
};

struct Report {
  std::string title;
  Table table;
  std::vector<Figure> figures;
};

/// Many occurrences of one thing, of which some have a duration.
struct Occurrences {
  std::int64_t count = 0;
  Durations durations;
  Strata strata;  ///< Only for what sampling applies to.
  /// Those whose durations are known only together. With any, there is no median or percentile.
  struct Together {
    std::int64_t count = 0;
    Nanoseconds total = 0;
    Nanoseconds shortest = std::numeric_limits<Nanoseconds>::max();
    Nanoseconds longest = 0;
  } together;
  SiteTimes sites;

  /// With an estimate for what sampling passed over. Empty if there are occurrences, and none has a duration.
  std::optional<Nanoseconds> total() const;

  void add_together(const Together& more);
  void add_untimed() { ++count; }
  void add(Nanoseconds duration, bool is_streamed = false) {
    ++count;
    durations.add(duration, is_streamed);
  }
};

/// A table whose rows have a name, statistics of their durations, and further cells. If sampling passed over any
/// occurrence, the columns `estimated` and `total_error_ns` follow. If any has sites, `site` and kSiteColumns do.
class StatisticsTable {
 public:
  explicit StatisticsTable(const std::vector<Column>& further);

  /// Reorders the durations.
  void add(std::string name, Occurrences& occurrences, const std::vector<Cell>& further);

  /// Fills in each row's share of `whole`, or else of all rows' sum, and puts the largest totals first.
  Table finish(std::optional<Nanoseconds> whole = {}) &&;
  /// With no shares, in the order of adding.
  Table unsorted() && { return std::move(table_); }

 private:
  void add_sites();

  Table table_;
  std::vector<std::array<Cell, 2>> estimates_;  ///< For each row.
  std::vector<std::vector<timeline::Frame>> sites_;
};

}  // namespace kernlap::analysis
