#include "analyse/explain/finding_sums.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

/// Each of these tells of one place, whose figures are not to be added to another's.
bool stands_alone(const Finding& finding) {
  return finding.kind == "drift" || finding.kind == "leak" || finding.kind == "failed_build";
}

}  // namespace

void FindingSums::add(const Run& run, BatchAnswers& answers) {
  ++batches_;
  steady_work_ += answers.steady_work;
  has_several_processes_ = run.timeline.process_count() > 1;
  for (std::size_t index = 0; const ProcessRun& part : run.processes) {
    const timeline::Process& process = part.process;
    has_launches_ |= !process.launches.empty();
    const Nanoseconds busy = answers.processes[index++].times[kSteady][kDevice];
    if (process.rank && busy > 0) ranks_[part.number] = {ranks_[part.number].busy + busy, process.label()};
    if (process.slice.is_first() && process.slice.is_last()) continue;
    if (!run.timeline.is_sampled()) drifts_[part.number].add(part);
    leaks_[part.number].add(part);
  }
  for (Finding& finding : answers.findings)
    run.timeline.is_streamed() ? add_to_sum(run.processes.front(), std::move(finding))
                               : findings_.push_back(std::move(finding));
}

void FindingSums::add_to_sum(const ProcessRun& part, Finding finding) {
  const std::string subject = stands_alone(finding)               ? ""
                              : finding.kind == "dominant_kernel" ? finding.name
                                                                  : finding.title;
  Sum& sum = sums_[{finding.kind, stands_alone(finding) ? kSteady : finding.phase, subject}];
  sum.at_stake += finding.at_stake.value_or(0);
  sum.saving += finding.saving.value_or(0);
  if (sum.batches++ > 0 && finding.at_stake <= sum.finding.at_stake) return;
  sum.finding = std::move(finding);
  sum.place = fmt::format("{}from {} to {}", has_several_processes_ ? "in " + part.process.label() + ", " : "",
                          format_duration(part.window().begin), format_duration(part.window().end));
}

std::optional<Finding> FindingSums::finished(Sum sum, const Yardstick& yardstick) const {
  Finding finding = std::move(sum.finding);
  if (!stands_alone(finding)) {
    finding.at_stake = sum.at_stake;
    if (finding.saving) finding.saving = sum.saving;
    if (sum.batches > 1) {
      finding.evidence = fmt::format("It took {} in all, in {} of the trace's {} parts. The most was {}: {}",
                                     format_duration(sum.at_stake), sum.batches, batches_, sum.place, finding.evidence);
    }
  }
  if (finding.kind == "dominant_kernel") {
    const std::optional<std::string> title = title_of_dominant(finding.name, sum.at_stake, steady_work_);
    if (!title) return {};
    finding.title = *title;
  }
  if (finding.at_stake && !yardstick.matters(finding.saving.value_or(*finding.at_stake), finding.phase)) return {};
  return finding;
}

std::vector<Finding> FindingSums::ranked(const Yardstick& yardstick) && {
  const auto offer = [&](std::optional<Finding> finding) {
    if (finding) findings_.push_back(std::move(*finding));
  };
  for (auto& [key, sum] : sums_) offer(finished(std::move(sum), yardstick));
  std::vector<RankLoad> ranks;
  ranks.reserve(ranks_.size());
  for (const auto& [number, rank] : ranks_) ranks.push_back(rank);
  offer(rank_imbalance(ranks, yardstick));
  std::optional<Finding> largest;
  for (const auto& [number, trend] : drifts_) {
    std::optional<Finding> drift = trend.finding();
    if (drift && yardstick.matters(drift->saving.value_or(0), kSteady) && (!largest || drift->saving > largest->saving))
      largest = std::move(drift);
  }
  offer(std::move(largest));
  Leaks leaks;
  for (const auto& [number, trend] : leaks_) trend.add_to(leaks);
  offer(leaks.finding());
  // A failed build has no saving to be ranked by. If no kernel ran at all, it is what the user needs to know.
  for (Finding& finding : findings_) {
    if (finding.kind == "failed_build" && !has_launches_)
      finding.evidence += " No kernel was ever launched, so the program may have fallen back to the CPU.";
  }
  std::ranges::stable_sort(findings_, std::greater(), [&](const Finding& finding) {
    return std::pair(finding.kind == "failed_build" && !has_launches_, finding.saving);
  });
  return std::move(findings_);
}

}  // namespace kernlap::analysis
