#include "analyse/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

enum Position : std::uint8_t { kName, kCount, kTimed, kTotal, kShare, kMean, kMedian, kP99, kMin, kMax, kFurther };

/// A damaged trace may give any size.
Nanoseconds rounded(double time) { return std::llround(std::min(time, 9e18)); }

}  // namespace

std::optional<double> number_in(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&cell);
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

void Table::hide(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) columns[column(key)].heading.clear();
}

std::size_t Table::column(std::string_view key) const {
  return static_cast<std::size_t>(std::ranges::find(columns, key, &Column::key) - columns.begin());
}

std::vector<Cell> cells_of(const timeline::Frame& site) {
  const auto text = [](const std::string& value) { return value.empty() ? Cell() : Cell(value); };
  return {text(site.file), site.line != 0 ? Cell(add_saturating(0, site.line)) : Cell(), text(site.function),
          text(site.module)};
}

void Occurrences::add_together(const Together& more) {
  count = add_saturating(count, more.count);
  together = {add_saturating(together.count, more.count), add_saturating(together.total, more.total),
              std::min(together.shortest, more.shortest), std::max(together.longest, more.longest)};
}

std::optional<Nanoseconds> Occurrences::total() const {
  if (count > 0 && durations.empty() && together.count == 0) return {};
  const Nanoseconds timed = add_saturating(together.total, durations.total());
  if (strata.unsampled() == 0) return timed;
  // Without a sample of their own, they are taken to be like the other processes'.
  const Estimate fallback{static_cast<double>(timed) / static_cast<double>(durations.count()) *
                          static_cast<double>(strata.unsampled())};
  return add_saturating(timed, rounded(strata.estimate().value_or(fallback).untimed_total));
}

StatisticsTable::StatisticsTable(const std::vector<Column>& further) {
  table_.columns = {{"name", "name"},
                    {"count", "count", Unit::count},
                    {"timed", "timed", Unit::count},
                    {"total_ns", "total", Unit::nanoseconds},
                    {"share", "share", Unit::fraction},
                    {"mean_ns", "mean", Unit::nanoseconds},
                    {"median_ns", "median", Unit::nanoseconds},
                    {"p99_ns", "p99", Unit::nanoseconds},
                    {"min_ns", "min", Unit::nanoseconds},
                    {"max_ns", "max", Unit::nanoseconds}};
  table_.columns.insert(table_.columns.end(), further.begin(), further.end());
}

void StatisticsTable::add(std::string name, Occurrences& occurrences, const std::vector<Cell>& further) {
  Durations& durations = occurrences.durations;
  const std::int64_t timed = add_saturating(occurrences.together.count, durations.count());
  std::vector<Cell>& row = table_.rows.emplace_back(kFurther);
  row[kName] = std::move(name);
  row[kCount] = occurrences.count;
  row[kTimed] = timed;
  if (occurrences.count == 0) row[kTotal] = 0;  // Nothing happened, which is known to take no time.
  if (timed > 0) {
    const Nanoseconds total = occurrences.total().value_or(0);
    const std::int64_t covered = timed + occurrences.strata.unsampled();
    row[kTotal] = total;
    row[kMean] = total / covered + (total % covered >= covered - total % covered ? 1 : 0);
    if (occurrences.together.count == 0) {
      row[kMedian] = durations.median();
      row[kP99] = durations.percentile_99();
    }
    row[kMin] = std::min(occurrences.together.shortest, durations.shortest());
    row[kMax] = std::max(occurrences.together.longest, durations.longest());
  }
  row.insert(row.end(), further.begin(), further.end());
  sites_.push_back(occurrences.sites.ranked());
  const bool is_estimate = occurrences.strata.unsampled() > 0;
  const std::optional<double> error = is_estimate ? occurrences.strata.estimate().value_or(Estimate()).error : 0;
  estimates_.push_back({is_estimate, error && row[kTotal] != Cell() ? Cell(rounded(*error)) : Cell()});
}

void StatisticsTable::add_sites() {
  table_.columns.push_back({"site", "from"});
  table_.columns.insert(table_.columns.end(), kSiteColumns.begin(), kSiteColumns.end());
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const std::vector<timeline::Frame>& sites = sites_[i];
    const std::string others = sites.size() > 1 ? " and " + counted(sites.size() - 1, "other site") : "";
    table_.rows[i].push_back(sites.empty() ? Cell() : Cell(sites.front().text() + others));
    std::ranges::move(cells_of(sites.empty() ? timeline::Frame() : sites.front()), std::back_inserter(table_.rows[i]));
  }
}

Table StatisticsTable::finish(std::optional<Nanoseconds> whole) && {
  if (std::ranges::any_of(estimates_, [](const auto& cells) { return cells[0] == Cell(true); })) {
    table_.columns.insert(table_.columns.end(), {{"estimated"}, {"total_error_ns", "+/-", Unit::nanoseconds}});
    for (std::size_t i = 0; i < estimates_.size(); ++i)
      table_.rows[i].insert(table_.rows[i].end(), estimates_[i].begin(), estimates_[i].end());
  }
  if (!std::ranges::all_of(sites_, [](const auto& sites) { return sites.empty(); })) add_sites();
  double sum = 0;
  for (const auto& row : table_.rows) {
    if (const auto* total = std::get_if<std::int64_t>(&row[kTotal])) sum += static_cast<double>(*total);
  }
  if (whole) sum = static_cast<double>(*whole);
  for (auto& row : table_.rows) {
    if (const auto* total = std::get_if<std::int64_t>(&row[kTotal]))
      row[kShare] = sum > 0 ? static_cast<double>(*total) / sum : 0;
  }
  // An unknown total compares below every number.
  std::ranges::stable_sort(table_.rows, std::greater(),
                           [](const auto& row) { return std::tie(row[kTotal], row[kCount]); });
  return std::move(table_);
}

}  // namespace kernlap::analysis
