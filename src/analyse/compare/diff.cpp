#include "analyse/compare/diff.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analyse/compare/moved_sites.hpp"
#include "analyse/compare/verdict.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::analysis {
namespace {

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

/// All of a side's runs as one.
RunSummary circumstances(std::span<const RunSummary> runs, std::string_view side, std::vector<std::string>& warnings) {
  RunSummary all;
  for (const RunSummary& run : runs) {
    all.devices.insert(run.devices.begin(), run.devices.end());
    all.drivers.insert(run.drivers.begin(), run.drivers.end());
    all.clocks.add(run.clocks);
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
  std::ranges::move(Clocks::differences(before.clocks, after.clocks), std::back_inserter(warnings));
  if (!before.pause || !after.pause) return;
  if (const auto [shorter, longer] = std::minmax(*before.pause, *after.pause); longer / 2 > shorter + 250'000) {
    warnings.push_back(
        fmt::format("The pauses between iterations differ: {} before, {} after. A device slows down when it rests, and "
                    "its caches go cold.",
                    format_duration(*before.pause), format_duration(*after.pause)));
  }
}

std::vector<Cell> row_of(const std::string& name, const Side& before, const Side& after, const Verdict& verdict,
                         std::string note) {
  const auto time = [](const Side& side) {
    return side.time() ? Cell(static_cast<std::int64_t>(std::llround(*side.time()))) : Cell();
  };
  const auto total = [](const Side& side) {
    return !side.exists() ? Cell(0) : side.total ? Cell(*side.total) : Cell();
  };
  const auto ratio = [&](double margins) {
    return verdict.ratio ? Cell(*verdict.ratio * std::exp(margins * verdict.margin)) : Cell();
  };
  return {name,        verdict.word, ratio(0),    ratio(-1),       ratio(1),      time(before),
          time(after), before.count, after.count, std::move(note), total(before), total(after)};
}

class Comparer {
 public:
  Comparer(std::span<const RunSummary> before, std::span<const RunSummary> after, std::optional<Per> per)
      : before_(before), after_(after), per_(per) {
    result_.table.columns = result_.totals.columns = {{"name", "name"},
                                                      {"verdict", "verdict"},
                                                      {"ratio", "ratio", Unit::count},
                                                      {"ratio_low", "from", Unit::count},
                                                      {"ratio_high", "to", Unit::count},
                                                      {"before_ns", "before", Unit::nanoseconds},
                                                      {"after_ns", "after", Unit::nanoseconds},
                                                      {"before_count", "", Unit::count},
                                                      {"after_count", "", Unit::count},
                                                      {"note", "note"},
                                                      {"before_total_ns", "", Unit::nanoseconds},
                                                      {"after_total_ns", "", Unit::nanoseconds}};
  }

  Comparison run() && {
    if (per_ == Per::iteration && !on_both_sides(&RunSummary::iterations))
      throw Error("--per iteration needs iterations on both sides, and nothing repeats in one of them. Use --per run.");
    if (per_ == Per::launch && !on_both_sides(&RunSummary::launches))
      throw Error("--per launch needs launches on both sides. Use --per run.");
    const bool is_regrouped = !per_ && find_regrouping();
    total_per_ = per_.value_or(!is_regrouped && differ_only_in_length() ? Per::iteration : Per::run);
    result_.total_unit = kUnits.at(static_cast<std::size_t>(total_per_));
    result_.title = fmt::format("After against before, time for {}", per_ == Per::run         ? "the whole run"
                                                                     : per_ == Per::iteration ? "one iteration"
                                                                                              : "each");
    warn_of_differences(before_, after_, result_.warnings);
    add_totals(is_regrouped);
    add_rows(is_regrouped);
    add_sites();
    return std::move(result_);
  }

 private:
  using Rows = RunSummary::Rows RunSummary::*;
  static constexpr std::array kUnits{"launch", "iteration", "run"};
  static constexpr const char* kRegrouped = "the work may only have been regrouped";

  bool on_both_sides(double RunSummary::* number) const {
    const auto has = [&](const RunSummary& run) { return run.*number > 0; };
    return std::ranges::all_of(before_, has) && std::ranges::all_of(after_, has);
  }

  std::set<std::string> names_in(Rows rows) const {
    std::set<std::string> names;
    for (const auto& side : {before_, after_}) {
      for (const RunSummary& run : side) {
        for (const auto& [name, row] : run.*rows) names.insert(name);
      }
    }
    return names;
  }

  /// Whether that may be so of a tenth of the device's time, on either side.
  bool find_regrouping() {
    std::array<double, 2> all{};
    std::array<double, 2> regrouped{};
    for (const std::string& name : names_in(&RunSummary::commands)) {
      const Side before(before_, &RunSummary::commands, name);
      const Side after(after_, &RunSummary::commands, name);
      const bool may_be = may_be_regrouped(before, after);
      if (may_be) regrouped_commands_.push_back(name);
      for (const auto& [index, side] : {std::pair(0, &before), {1, &after}}) {
        const double time = side->time().value_or(0) * side->steady_units;
        all.at(index) += time;
        regrouped.at(index) += may_be ? time : 0;
      }
    }
    return regrouped[0] > all[0] / 10 || regrouped[1] > all[1] / 10;
  }

  /// Whether each side has the same commands in an iteration, and another number of iterations.
  bool differ_only_in_length() const {
    if (!on_both_sides(&RunSummary::iterations) || before_.front().iterations == after_.front().iterations)
      return false;
    double all = 0;
    double differing = 0;
    for (const std::string& name : names_in(&RunSummary::commands)) {
      const Side before(before_.first(1), &RunSummary::commands, name);
      const Side after(after_.first(1), &RunSummary::commands, name);
      const auto [fewer, more] = std::minmax({before.steady_units / before_.front().steady_iterations,
                                              after.steady_units / after_.front().steady_iterations});
      const bool is_alike = 1.15 * fewer >= more && (std::ranges::includes(before.sizes, after.sizes) ||
                                                     std::ranges::includes(after.sizes, before.sizes));
      all += more;
      differing += is_alike ? 0 : more;
    }
    return differing <= all / 5;
  }

  void add_totals(bool is_regrouped) {
    const Side::Scale scale = [&](const RunSummary& run, const RunSummary::Row&) {
      return total_per_ == Per::run ? 1 : 1 / (total_per_ == Per::launch ? run.launches : run.iterations);
    };
    for (const char* name : {"total", "device", "iteration", "run"}) {
      const bool is_steady = name == std::string_view("total") || name == std::string_view("device");
      const Side before(before_, &RunSummary::totals, name, is_steady ? scale : nullptr);
      const Side after(after_, &RunSummary::totals, name, is_steady ? scale : nullptr);
      if (!before.exists() || !after.exists()) continue;
      Verdict verdict = judge(before, after);
      std::string note = name == std::string_view("iteration") ? note_on(before, after) : "";
      if (is_regrouped) std::tie(verdict.word, note) = std::pair("unclear", kRegrouped);
      if (name == std::string_view("run") && total_per_ != Per::run)
        std::tie(verdict.word, note) = std::pair("unclear", "the runs may differ in length");
      result_.totals.rows.push_back(row_of(name, before, after, verdict, std::move(note)));
    }
    if (is_regrouped) result_.regrouped = regrouped_commands_;
  }

  void add_rows(bool is_regrouped) {
    const Side::Scale scale = [&](const RunSummary& run, const RunSummary::Row& row) {
      const double steady = row.steady_units > 0 ? row.steady_units : row.units;
      return per_ == Per::run ? row.units : per_ == Per::iteration ? steady / run.steady_iterations : 1;
    };
    std::vector<std::pair<double, std::vector<Cell>>> rows;  // With the time that each gained or lost.
    std::vector<std::string> regrouped;
    std::size_t paired = 0;
    std::size_t resized = 0;
    std::size_t recounted = 0;
    for (const std::string& name : names_in(&RunSummary::rows)) {
      const Side before(before_, &RunSummary::rows, name, scale);
      const Side after(after_, &RunSummary::rows, name, scale);
      Verdict verdict = judge(before, after);
      std::string note;
      if (before.exists() && after.exists()) {
        note = verdict.ratio ? note_on(before, after) : "no usable timestamps";
        ++paired;
        resized += before.sizes != after.sizes ? 1 : 0;
        recounted += before.count != after.count ? 1 : 0;
      }
      if (per_.value_or(Per::launch) == Per::launch && verdict.ratio && has_other_commands(name)) {
        verdict.word = "unclear";
        note = "it enqueues other commands than before: compare with --per iteration or --per run";
      } else if (!per_ && !before.sizes.empty() && may_be_regrouped(before, after)) {
        verdict.word = "unclear";
        note = fmt::format("{} before and {} after, with other sizes or arguments: {}",
                           counted(before.count, "command"), after.count, kRegrouped);
        regrouped.push_back(name);
      } else if (is_regrouped && verdict.is("faster") &&
                 (before.settings.empty() || before.settings != after.settings)) {
        std::tie(verdict.word, note) = std::pair("unclear", kRegrouped);
      }
      rows.emplace_back(std::abs(time_in_total(after, after_) - time_in_total(before, before_)),
                        row_of(name, before, after, verdict, std::move(note)));
    }
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first; });
    for (auto& [moved, row] : rows) result_.table.rows.push_back(std::move(row));
    if (!regrouped.empty()) result_.regrouped = std::move(regrouped);

    std::vector<std::string>& warnings = result_.warnings;
    if (paired == 0) warnings.emplace_back("The traces have nothing in common, so only their totals can be compared.");
    if (resized > 0)
      warnings.push_back(
          fmt::format("The launch sizes (global / local) or bytes differ for {}.", counted(resized, "row")));
    if (recounted > 0 && per_.value_or(Per::launch) == Per::launch) {
      warnings.push_back(
          fmt::format("The counts differ for {}. A row's ratio is for one launch or call, not for its total.",
                      counted(recounted, "row")));
    }
    if (!result_.regrouped.empty()) {
      warnings.emplace_back(
          "Launches became more and cheaper, or fewer and dearer, so kernlap cannot tell how much work each side did. "
          "Say what is the same work on both sides, with --per run, --per iteration or --per launch.");
    }
  }

  /// Whether a site's mean is over different things on the two sides.
  bool has_other_commands(const std::string& name) const {
    const auto before = before_.front().rows.find(name);
    const auto after = after_.front().rows.find(name);
    return before != before_.front().rows.end() && after != after_.front().rows.end() &&
           before->second.commands != after->second.commands;
  }

  /// Each row's site as it is after, or for one that was removed, as it was before.
  void add_sites() {
    std::map<std::string, timeline::Frame> sites;
    std::map<std::string, std::string> former_names;
    for (const auto& side : {before_, after_}) {
      for (const RunSummary& run : side) {
        for (const auto& [name, row] : run.rows) {
          if (row.site) sites[name] = *row.site;
          if (!row.former_name.empty()) former_names[name] = row.former_name;
        }
      }
    }
    if (sites.empty()) return;
    Table& table = result_.table;
    table.columns.push_back({"before_name", "was"});
    table.columns.insert(table.columns.end(), kSiteColumns.begin(), kSiteColumns.end());
    for (std::vector<Cell>& row : table.rows) {
      const std::string name = std::get<std::string>(row.front());
      row.push_back(former_names.contains(name) ? Cell(former_names[name]) : Cell());
      std::ranges::move(cells_of(sites[name]), std::back_inserter(row));
    }
  }

  /// A row's time, in the unit of the total.
  double time_in_total(const Side& side, std::span<const RunSummary> runs) const {
    const double all =
        side.total ? static_cast<double>(*side.total) : side.time().value_or(0) * (per_ ? 1 : side.units);
    return total_per_ == Per::run ? all
                                  : all / (total_per_ == Per::launch ? runs.front().launches : runs.front().iterations);
  }

  std::span<const RunSummary> before_;
  std::span<const RunSummary> after_;
  std::optional<Per> per_;
  Per total_per_ = Per::run;
  std::vector<std::string> regrouped_commands_;
  Comparison result_;
};

}  // namespace

const std::vector<Cell>* Comparison::total(std::string_view name) const {
  const auto found =
      std::ranges::find(totals.rows, Cell(std::string(name)), [](const auto& row) { return row.front(); });
  return found != totals.rows.end() ? &*found : nullptr;
}

Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after, std::optional<Per> per) {
  return Comparer(with_sites_moved(before, after), after, per).run();
}

}  // namespace kernlap::analysis
