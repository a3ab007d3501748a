// Finds the moment at which a steady state changed, and stayed changed.
#include <fmt/format.h>

#include <cmath>

#include "analyse/explain/trends.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

struct Step {
  std::size_t first_after = 0;
  Nanoseconds before = 0;  ///< Medians.
  Nanoseconds after = 0;
};

/// The place that best divides the periods in two, if nearly all on one side are longer than nearly all on the other.
std::optional<Step> best_step(std::span<const Nanoseconds> periods, double least_ratio) {
  const std::size_t margin = std::max<std::size_t>(5, periods.size() / 10);
  if (periods.size() < 2 * margin) return std::nullopt;
  std::vector<double> sums{0};
  for (const Nanoseconds period : periods) sums.push_back(sums.back() + std::log1p(static_cast<double>(period)));
  const auto count = static_cast<double>(periods.size());
  std::pair<double, std::size_t> best{-1, 0};
  for (std::size_t cut = margin; cut + margin <= periods.size(); ++cut) {
    const auto left = static_cast<double>(cut);
    best = std::max(best, {std::abs(sums[cut] - sums.back() * left / count) / std::sqrt(left * (count - left)), cut});
  }
  std::vector<Nanoseconds> before(periods.begin(), periods.begin() + static_cast<std::ptrdiff_t>(best.second));
  std::vector<Nanoseconds> after(periods.begin() + static_cast<std::ptrdiff_t>(best.second), periods.end());
  const Step step{best.second, median(before), median(after)};
  auto [shorter, longer] = step.before < step.after ? std::tie(before, after) : std::tie(after, before);
  const bool are_apart = at_rank(shorter, shorter.size() * 4 / 5) < at_rank(longer, longer.size() / 5);
  const double ratio = static_cast<double>(std::max(step.before, step.after)) /
                       static_cast<double>(std::max<Nanoseconds>(std::min(step.before, step.after), 1));
  return are_apart && ratio >= least_ratio ? std::optional(step) : std::nullopt;
}

/// The command whose time in an iteration changed most, with that change.
std::pair<std::string_view, double> most_changed(const Account& account, const Interval& all, Nanoseconds moment,
                                                 std::size_t before, std::size_t after) {
  std::map<std::string_view, double> changes;
  for (const timeline::Index index : account.by_start) {
    const timeline::Command& command = account.process.commands[index];
    if (!all.holds(command.start)) continue;
    changes[account.process.name_of(command)] +=
        static_cast<double>(command.duration) /
        (command.start < moment ? -static_cast<double>(before) : static_cast<double>(after));
  }
  const auto top = std::ranges::max_element(changes, {}, [](const auto& entry) { return std::abs(entry.second); });
  return top != changes.end() ? std::pair(top->first, top->second) : std::pair<std::string_view, double>();
}

std::optional<Step> step_in(std::span<const Nanoseconds> periods, bool is_on_gpu) {
  // Below these, a GPU's clock changes and a CPU's neighbours would be findings.
  constexpr double kLeastOnGpu = 1.25;
  constexpr double kLeastOnCpu = 1.5;
  return best_step(periods, is_on_gpu ? kLeastOnGpu : kLeastOnCpu);
}

/// Of `count` periods that cover `all`, and each stand for `stride` iterations.
Finding drift_at(const Step& step, const Interval& all, Nanoseconds moment, std::size_t count, std::int64_t stride) {
  const bool has_slowed = step.after > step.before;
  const auto slow_count = stride * static_cast<Nanoseconds>(has_slowed ? count - step.first_after : step.first_after);
  const Nanoseconds slow_time = (has_slowed ? Interval{moment, all.end} : Interval{all.begin, moment}).length();
  const Nanoseconds excess = slow_time - std::min({slow_time / slow_count, step.before, step.after}) * slow_count;
  return {
      .kind = "drift",
      .title = fmt::format("The iterations became {} at {}", has_slowed ? "slower" : "faster", format_duration(moment)),
      .evidence = fmt::format("Until then one took {}, and from then on {}.", format_duration(step.before),
                              format_duration(step.after)),
      .advice =
          fmt::format("Find out what changed then: the input, the device's clock or temperature, or another program. "
                      "`kernlap report --to {0}` and `--from {0}` show the two parts.",
                      format_duration(moment)),
      .at_stake = excess,
      .saving = excess,
      .assumption = "if all had been as quick as the quicker ones"};
}

std::optional<Finding> drift_of(const Account& account) {
  if (!account.process.slice.is_first() || !account.process.slice.is_last()) return std::nullopt;
  const std::span<const Interval> iterations = account.run.iterations();
  const std::vector<Nanoseconds> periods = periods_of(account.process, iterations);
  if (periods.size() + 1 != iterations.size()) return std::nullopt;  // A pause has left some out.
  const std::optional<Step> step = step_in(periods, account.run.is_on_gpu());
  if (!step) return std::nullopt;

  const Interval all{iterations.front().end, iterations.back().end};
  const Nanoseconds moment = iterations[step->first_after].end;
  Finding finding = drift_at(*step, all, moment, periods.size(), 1);
  const auto [name, change] = most_changed(account, all, moment, step->first_after, periods.size() - step->first_after);
  if (change / static_cast<double>(step->after - step->before) >= 0.5) {
    finding.name = name;
    SiteTimes sites;
    for (const timeline::Index index : account.by_start) {
      const timeline::Command& command = account.process.commands[index];
      if (all.holds(command.start) && account.process.name_of(command) == name)
        sites.add(account.process.site_of(command), command.duration);
    }
    finding.sites = sites.ranked();
    finding.evidence +=
        fmt::format(" {} of the difference is in {}.", format_duration(std::llround(std::abs(change))), name);
  }
  return finding;
}

}  // namespace

void find_drift(Findings& findings) {
  std::optional<Finding> largest;
  for (const Replayable& process : findings.processes) {
    std::optional<Finding> finding = drift_of(process.account);
    if (finding && (!largest || finding->saving > largest->saving)) largest = std::move(finding);
  }
  if (largest && findings.matters(*largest->saving, kSteady)) findings.state(std::move(*largest));
}

void DriftTrend::add(const ProcessRun& part) {
  constexpr std::size_t kMostPeriods = 512;
  constexpr std::int64_t kMostPending = 255;
  const std::span<const Interval> iterations = part.iterations_with_previous();
  has_pauses_ |= !part.process.pauses.empty();
  if (iterations.empty() || has_pauses_) return;
  is_on_gpu_ &= part.is_on_gpu();
  if (moments_.empty()) moments_.push_back(iterations.front().end);
  for (std::size_t index = 1; const Nanoseconds period : periods_of(part.process, iterations)) {
    const Nanoseconds end = iterations[index++].end;
    if (in_last_ % (stride_ / kMostPending + 1) == 0) pending_.push_back(period);
    if (++in_last_ < stride_) continue;
    periods_.push_back(median(pending_));
    moments_.push_back(end);
    pending_.clear();
    in_last_ = 0;
    if (periods_.size() < kMostPeriods) continue;
    for (std::size_t i = 0; i < kMostPeriods / 2; ++i) {
      periods_[i] = std::midpoint(periods_[2 * i], periods_[2 * i + 1]);
      moments_[i + 1] = moments_[2 * i + 2];
    }
    periods_.resize(kMostPeriods / 2);
    moments_.resize(kMostPeriods / 2 + 1);
    stride_ *= 2;
  }
}

std::optional<Finding> DriftTrend::finding() const {
  const std::optional<Step> step = has_pauses_ ? std::nullopt : step_in(periods_, is_on_gpu_);
  if (!step) return std::nullopt;
  return drift_at(*step, {moments_.front(), moments_.back()}, moments_[step->first_after], periods_.size(), stride_);
}

}  // namespace kernlap::analysis
