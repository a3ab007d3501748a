#include "analyse/compare/diff.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

// How far two identical runs may differ, as the logarithm of their ratio and in nanoseconds: see docs/diff.md.
constexpr double kGpuFloor = 0.03;
constexpr double kCpuFloor = 0.4;
constexpr double kGpuFloorTime = 1000;
constexpr double kCpuFloorTime = 5000;
constexpr double kRepeatedFloor = 0.01;
constexpr double kNoChange = 0.05;

/// Student's t for a two-sided 99% interval. Between entries it errs on the wide side.
double t_quantile(std::size_t freedom) {
  constexpr std::array kQuantiles{63.66, 9.93, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17};
  return freedom <= kQuantiles.size() ? kQuantiles.at(freedom - 1) : freedom < 20 ? 3.11 : 2.85;
}

/// One row over one side's runs.
struct Side {
  Side(std::span<const RunSummary> runs, const std::string& name,
       decltype(&RunSummary::rows) rows = &RunSummary::rows) {
    for (const RunSummary& run : runs) {
      const auto found = (run.*rows).find(name);
      if (found == (run.*rows).end()) continue;
      const RunSummary::Row& row = found->second;
      count = std::max(count, row.count);
      on_gpu &= row.on_gpu;
      sizes.insert(row.sizes.begin(), row.sizes.end());
      is_steady &= row.error.has_value();
      error = std::max(error, row.error.value_or(0));
      if (row.typical) logarithms.push_back(std::log(std::max(*row.typical, 1.0)));
    }
  }

  double runs() const { return static_cast<double>(logarithms.size()); }
  double mean() const { return std::accumulate(logarithms.begin(), logarithms.end(), 0.0) / runs(); }
  double squares() const {
    return std::accumulate(logarithms.begin(), logarithms.end(), 0.0,
                           [&](double sum, double value) { return sum + std::pow(value - mean(), 2); });
  }
  Cell time() const {
    return logarithms.empty() ? Cell() : Cell(static_cast<std::int64_t>(std::llround(std::exp(mean()))));
  }

  std::int64_t count = 0;
  bool on_gpu = true;
  bool is_steady = true;  ///< There were enough launches to see how they vary.
  double error = 0;
  std::set<std::string> sizes;
  std::vector<double> logarithms;
};

struct Margin {
  double half_width;
  double widest_for_same;
};

Margin margin_of(const Side& before, const Side& after) {
  constexpr std::size_t kLeastFreedom = 3;
  const bool on_gpu = before.on_gpu && after.on_gpu;
  const double relative = on_gpu ? kGpuFloor : kCpuFloor;
  const double widest_for_same = 1.5 * std::max(relative, kNoChange);
  if (const std::size_t freedom = before.logarithms.size() + after.logarithms.size() - 2; freedom >= kLeastFreedom) {
    const double variance = (before.squares() + after.squares()) / static_cast<double>(freedom);
    return {
        std::hypot(kRepeatedFloor, t_quantile(freedom) * std::sqrt(variance * (1 / before.runs() + 1 / after.runs()))),
        widest_for_same};
  }
  const double absolute =
      std::log1p((on_gpu ? kGpuFloorTime : kCpuFloorTime) / std::exp(std::min(before.mean(), after.mean())));
  const double floor = std::hypot(relative, absolute) * (before.is_steady && after.is_steady ? 1 : 1.5);
  return {std::hypot(floor, 2 * std::hypot(before.error, after.error)), widest_for_same};
}

std::string listed_briefly(const std::set<std::string>& items) {
  constexpr std::ptrdiff_t kShown = 3;
  const auto end = std::next(items.begin(), std::min(kShown, std::ssize(items)));
  return fmt::format("{}{}", fmt::join(items.begin(), end, ", "), end != items.end() ? ", ..." : "");
}

std::string note_on(const Side& before, const Side& after) {
  if (before.sizes == after.sizes) return {};
  const auto only_in = [](const Side& side, const Side& other) {
    std::set<std::string> rest;
    std::ranges::set_difference(side.sizes, other.sizes, std::inserter(rest, rest.end()));
    return rest.empty() ? "none other" : listed_briefly(rest);
  };
  return fmt::format("sizes differ: {} before, {} after", only_in(before, after), only_in(after, before));
}

std::vector<Cell> compare_row(const std::string& name, const Side& before, const Side& after) {
  std::vector<Cell> row{name, "unclear", {}, {}, {}, before.time(), after.time(), before.count, after.count, ""};
  if (before.count == 0 || after.count == 0) {
    row[1] = before.count == 0 ? "added" : "removed";
    return row;
  }
  if (before.logarithms.empty() || after.logarithms.empty()) {
    row.back() = "no usable timestamps";
    return row;
  }
  const double change = after.mean() - before.mean();
  const auto [half_width, widest_for_same] = margin_of(before, after);
  if (std::abs(change) > half_width) {
    row[1] = change > 0 ? "slower" : "faster";
  } else if (std::abs(change) <= kNoChange && half_width <= widest_for_same) {
    row[1] = "same";
  }
  row[2] = std::exp(change);
  row[3] = std::exp(change - half_width);
  row[4] = std::exp(change + half_width);
  row.back() = note_on(before, after);
  return row;
}

/// All of a side's runs as one.
RunSummary circumstances(std::span<const RunSummary> runs, std::string_view side, std::vector<std::string>& warnings) {
  RunSummary all;
  for (const RunSummary& run : runs) {
    all.devices.insert(run.devices.begin(), run.devices.end());
    all.drivers.insert(run.drivers.begin(), run.drivers.end());
    all.pause = std::max(all.pause, run.pause);
    for (const std::string& warning : run.warnings) {
      std::string text = fmt::format("{}: {}", side, warning);
      if (std::ranges::count(warnings, text) == 0) warnings.push_back(std::move(text));
    }
  }
  return all;
}

void warn_of_differences(std::span<const RunSummary> before_runs, std::span<const RunSummary> after_runs,
                         std::vector<std::string>& warnings) {
  const RunSummary before = circumstances(before_runs, "Before", warnings);
  const RunSummary after = circumstances(after_runs, "After", warnings);
  for (const auto& [member, noun] : {std::pair(&RunSummary::devices, "devices"), {&RunSummary::drivers, "drivers"}}) {
    if (before.*member == after.*member || (before.*member).empty() || (after.*member).empty()) continue;
    warnings.push_back(fmt::format("The {} differ: {} before, {} after.", noun, listed_briefly(before.*member),
                                   listed_briefly(after.*member)));
  }
  if (!before.pause || !after.pause) return;
  if (const auto [shorter, longer] = std::minmax(*before.pause, *after.pause); longer / 2 > shorter + 250'000) {
    warnings.push_back(
        fmt::format("The pauses between iterations differ: {} before, {} after. A device slows down when it rests, and "
                    "its caches go cold.",
                    format_duration(*before.pause), format_duration(*after.pause)));
  }
}

}  // namespace

Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after) {
  Comparison result{{"After against before, typical time for each",
                     {{{"name", "name"},
                       {"verdict", "verdict"},
                       {"ratio", "ratio", Unit::count},
                       {"ratio_low", "from", Unit::count},
                       {"ratio_high", "to", Unit::count},
                       {"before_ns", "before", Unit::nanoseconds},
                       {"after_ns", "after", Unit::nanoseconds},
                       {"before_count", "", Unit::count},
                       {"after_count", "", Unit::count},
                       {"note", "note"}}}}};
  std::set<std::string> names;
  for (const auto& side : {before, after}) {
    for (const RunSummary& run : side) {
      for (const auto& [name, row] : run.rows) names.insert(name);
    }
  }
  std::vector<std::vector<Cell>>& rows = result.table.rows;
  std::size_t paired = 0;
  std::size_t resized = 0;
  std::size_t recounted = 0;
  for (const std::string& name : names) {
    const Side old(before, name);
    const Side current(after, name);
    rows.push_back(compare_row(name, old, current));
    if (old.count == 0 || current.count == 0) continue;
    ++paired;
    resized += old.sizes != current.sizes ? 1 : 0;
    recounted += old.count != current.count ? 1 : 0;
  }
  std::ranges::stable_sort(rows, {}, [](const std::vector<Cell>& row) {
    constexpr std::array<std::string_view, 6> kOrder{"slower", "faster", "added", "removed", "unclear", "same"};
    const double moved = number_in(row[6]).value_or(0) - number_in(row[5]).value_or(0);
    return std::pair(std::ranges::find(kOrder, std::get<std::string>(row[1])) - kOrder.begin(),
                     -std::abs(moved) * std::max(number_in(row[7]), number_in(row[8])).value_or(0));
  });

  result.iteration.columns = result.table.columns;
  const Side old(before, "iteration", &RunSummary::iteration);
  const Side current(after, "iteration", &RunSummary::iteration);
  if (old.count > 0 && current.count > 0) result.iteration.rows.push_back(compare_row("iteration", old, current));

  warn_of_differences(before, after, result.warnings);
  if (paired == 0) result.warnings.emplace_back("The traces have nothing in common, so nothing can be compared.");
  if (resized > 0)
    result.warnings.push_back(
        fmt::format("The launch sizes (global / local) or bytes differ for {}.", counted(resized, "row")));
  if (recounted > 0)
    result.warnings.push_back(fmt::format(
        "The counts differ for {}. A ratio is for one launch or call, not for the total.", counted(recounted, "row")));
  return result;
}

}  // namespace kernlap::analysis
