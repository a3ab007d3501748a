#include "analyse/explain/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

constexpr Nanoseconds kLeastAtStake = 1'000'000;

/// "a (3ms), b (1ms) and 4 more".
std::string largest_of(const Stake& stake) {
  constexpr std::size_t kShown = 3;
  std::vector<std::pair<std::string_view, Nanoseconds>> entries(stake.by_name.begin(), stake.by_name.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  for (const auto& [name, time] : std::span(entries).first(std::min(kShown, entries.size())))
    parts.push_back(fmt::format("{} ({})", name, format_duration(time)));
  return fmt::format("{}{}", fmt::join(parts, ", "),
                     entries.size() > kShown ? fmt::format(" and {} more", entries.size() - kShown) : "");
}

std::string idle_gaps(const Stake& stake) {
  return fmt::format("The device sat idle {}, for {} on average", counted(stake.count, "time"),
                     format_duration(stake.time / std::max<std::int64_t>(stake.count, 1)));
}

std::string host_evidence(const Stakes& stakes) {
  std::string text = idle_gaps(stakes.host) + ", while the program ran its own code or slept.";
  if (!stakes.host.by_name.empty()) text += fmt::format(" Most of that was in {}.", largest_of(stakes.host));
  if (2 * stakes.host_in_round_trips > stakes.host.time) {
    text += fmt::format(" It is a round trip: the work sits between a read and a write, which take another {}.",
                        format_duration(stakes.round_trips.time));
  }
  return text;
}

std::string build_evidence(const Stakes& stakes) {
  const Stake& repeats = stakes.repeated_builds;
  const std::string text =
      idle_gaps(stakes.builds) +
      ", around a build. That includes the other OpenCL calls there, and the first launch after it.";
  if (repeats.count == 0) return text;
  return fmt::format("{} {} repeated a source that had been built with the same options: {}.", text,
                     counted(repeats.count, "build"), largest_of(repeats));
}

}  // namespace

std::vector<Finding> findings_from(const Stakes& stakes) {
  std::vector<Finding> findings;
  const auto add = [&](const Stake& stake, const char* kind, const char* title, std::string evidence,
                       const char* advice) {
    if (stake.time < std::max(kLeastAtStake, stakes.whole / 10)) return;
    if (stake.in_warm_up > stake.time / 10)
      evidence += fmt::format(" {} of it is in the warm-up.", format_duration(stake.in_warm_up));
    findings.push_back({kind, title, stake.time, std::move(evidence), advice});
  };
  const auto before = [](const Stake& stake, std::string_view cause) {
    return fmt::format("{}, {}. Next to run: {}.", idle_gaps(stake), cause, largest_of(stake));
  };

  add(stakes.host, "host_bound", "The device waits for the host's own work", host_evidence(stakes),
      "Enqueue the next commands before this work, so that they overlap it, or move it to the device. NVTX ranges or "
      "kernlap::Scope show which part it is.");
  add(stakes.builds, "build_in_loop", "Programs are built inside the loop", build_evidence(stakes),
      "Build each program once, and keep it and its kernels. Pass what changes as arguments, rather than as source or "
      "options.");
  add(stakes.allocations, "allocation_in_loop", "Memory is allocated inside the loop",
      idle_gaps(stakes.allocations) + ", while the driver made, released or first used a buffer.",
      "Allocate the buffers once, or keep a pool of them.");
  add(stakes.wait_after_launch, "finish_after_launch", "The host waits (clFinish) after every launch",
      before(stakes.wait_after_launch, "while the host woke up and launched again"),
      "Remove the clFinish or clWaitForEvents between launches: an in-order queue keeps their order. Wait once, for "
      "the result.");
  add(stakes.frequent_waits, "frequent_waits", "The host waits for the device too often",
      before(stakes.frequent_waits, "while the host woke up and launched again"),
      "Enqueue the next batch before waiting for the last one's event.");
  add(stakes.blocking_transfers, "blocking_transfers", "Blocking transfers drain the queue",
      fmt::format(
          "{} of round trips between host and device, around blocking reads, writes and maps. Their wait for earlier "
          "kernels is not counted.",
          format_duration(stakes.blocking_transfers.time)),
      "Make them non-blocking, and wait only where the data is needed, or join small ones into one.");
  add(stakes.launches, "launch_bound", "Kernels are too short to hide their launches",
      before(stakes.launches, "although the host was not waiting for it") + " Profiling makes each launch dearer.",
      "Fuse small kernels, or give each launch more work.");
  add(stakes.user_events, "user_event", "Commands wait for a user event",
      before(stakes.user_events, "until the host set a user event"),
      "Set the event sooner, or put work that does not need it on another queue.");
  add(stakes.dependencies, "dependency", "A device waits for another's work",
      before(stakes.dependencies, "until a dependency on another device had ended"),
      "Pipeline the devices, so that each has the next item to work on, or share the work more evenly.");
  add(stakes.repeated_transfers, "repeated_transfers", "The same transfer is repeated",
      fmt::format("{} repeated an earlier one, between the same places: {}. kernlap does not look at the data.",
                  counted(stakes.repeated_transfers.count, "transfer"), largest_of(stakes.repeated_transfers)),
      "If the data does not change, copy it once and keep it on the device. Otherwise, overlap the copy on a second "
      "queue.");
  add(stakes.few_groups, "few_work_groups", "Too few work-groups to fill the device",
      fmt::format("{} left most compute units without work: {}.", counted(stakes.few_groups.count, "launch"),
                  largest_of(stakes.few_groups)),
      "Use a smaller local size, split each work-item's loop among more work-items, or batch the work.");
  add(stakes.unbalanced_loops, "unbalanced_workers", "CPU workers are unbalanced",
      fmt::format("In {}, the slowest worker ran this much longer than the mean: {}.",
                  counted(stakes.unbalanced_loops.count, "parallel loop"), largest_of(stakes.unbalanced_loops)),
      "Hand out the work dynamically, in smaller pieces.");
  return findings;
}

std::optional<Finding> find_rank_imbalance(const timeline::Timeline& timeline, std::span<const Nanoseconds> busy) {
  std::vector<std::pair<Nanoseconds, std::size_t>> ranks;
  for (std::size_t index = 0; index < busy.size(); ++index) {
    if (timeline.processes[index].rank && busy[index] > 0) ranks.emplace_back(busy[index], index);
  }
  if (ranks.size() < 2) return {};
  const auto [least, most] = std::ranges::minmax(ranks);
  Nanoseconds spare = 0;
  for (const auto& [time, index] : ranks) spare += most.first - time;
  if (spare < kLeastAtStake || spare / std::ssize(ranks) < most.first / 5) return {};
  return Finding{
      "unbalanced_ranks", "The ranks' device work is unbalanced", spare,
      fmt::format("{} kept its device busy for {}, and {} for {}.", timeline.processes[most.second].label(),
                  format_duration(most.first), timeline.processes[least.second].label(), format_duration(least.first)),
      "Share the work more evenly. `kernlap report --by process` shows every rank."};
}

}  // namespace kernlap::analysis
