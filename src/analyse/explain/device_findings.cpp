// Findings about the time in which a device was busy.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analyse/explain/findings.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using trace::Work;

bool is_steady(const Account& account, const Command& command) {
  return account.run.phase(kSteady).holds(account.run.time_of(command));
}

/// At most this many. Without a local size the driver chooses, and cannot make more groups than work-items.
double work_groups(const timeline::Launch& launch) {
  double groups = 1;
  for (std::size_t axis = 0; axis < launch.global_size.size(); ++axis) {
    const std::uint64_t local =
        axis < launch.local_size.size() ? std::max<std::uint64_t>(launch.local_size[axis], 1) : 1;
    groups *= std::ceil(static_cast<double>(launch.global_size[axis]) / static_cast<double>(local));
  }
  return groups;
}

/// What a fix would take off some of a process's commands.
using Cuts = std::map<Index, Nanoseconds>;

Change shortened_by(const Cuts& cuts) {
  return {.duration = [&cuts](Index command) { return cuts.contains(command) ? cuts.at(command) : 0; }};
}

/// For each kernel and size: whether it mostly takes longer than launching does. A short one may be preempted at times.
std::vector<bool> long_launches(const Account& account) {
  std::vector<std::int64_t> long_less_short(account.process.launches.size());
  for (const Index index : account.by_start) {
    const Command& command = account.process.commands[index];
    if (command.launch != kNone) long_less_short[command.launch] += command.duration >= kLongerThanALaunch ? 1 : -1;
  }
  std::vector<bool> is_long;
  is_long.reserve(long_less_short.size());
  for (const std::int64_t excess : long_less_short) is_long.push_back(excess > 0);
  return is_long;
}

/// Kernels that leave at least half of the compute units without a work-group, with nothing else running.
Cuts unused_units(const Account& account, Evidence& evidence, std::set<std::string_view>& names) {
  const Process& process = account.process;
  const std::vector<bool> is_long = long_launches(account);
  Cuts cuts;
  Nanoseconds busy_until = std::numeric_limits<Nanoseconds>::min();
  for (auto index = account.by_start.begin(); index != account.by_start.end(); ++index) {
    const Command& command = process.commands[*index];
    const bool is_alone = command.start >= busy_until &&
                          (index + 1 == account.by_start.end() || process.commands[index[1]].start >= command.end);
    busy_until = std::max(busy_until, command.end);
    if (!is_alone || command.launch == kNone || !is_long[command.launch] || !is_steady(account, command)) continue;
    const auto units = static_cast<double>(process.device_of(command).compute_units);
    const double groups = work_groups(process.launches[command.launch]);
    if (2 * groups > units || groups < 1) continue;
    evidence.add(cuts[*index] = static_cast<Nanoseconds>(static_cast<double>(command.duration) * (1 - groups / units)),
                 {command.start, command.end},
                 fmt::format("{} with {} for {:.0f} compute units", process.name_of(command),
                             counted(static_cast<std::uint64_t>(groups), "work-group"), units),
                 process.site_of(command));
    names.insert(process.name_of(command));
  }
  return cuts;
}

void find_few_groups(Findings& findings) {
  Evidence evidence;
  std::set<std::string_view> names;
  std::vector<Cuts> cuts;
  cuts.reserve(findings.processes.size());
  for (const Replayable& process : findings.processes) cuts.push_back(unused_units(process.account, evidence, names));
  findings.propose(
      {.kind = "few_work_groups",
       .title = "Too few work-groups to fill the device",
       .evidence = fmt::format("{} left at least half of the compute units without work: {}.",
                               counted(evidence.count, "launch"), evidence.largest()),
       .advice = "Use a smaller local size, split each work-item's loop among more work-items, or batch the work.",
       .at_stake = evidence.time,
       .assumption = "if that work were spread over every unit",
       .name = names.size() == 1 ? std::string(*names.begin()) : "",
       .sites = evidence.sites.ranked()},
      [&](std::size_t index) { return shortened_by(cuts[index]); });
}

void find_dominant_kernel(Findings& findings) {
  std::map<std::string_view, Evidence> kernels;
  Nanoseconds all = 0;
  for (const auto& [account, replay] : findings.processes) {
    std::vector<Evidence*> of_launch(account.process.launches.size());
    for (const Index index : account.by_start) {
      const Command& command = account.process.commands[index];
      if (!is_steady(account, command)) continue;
      all += command.duration;
      if (command.launch == kNone) continue;
      Evidence*& evidence = of_launch[command.launch];
      if (evidence == nullptr) evidence = &kernels[account.process.name_of(command)];
      evidence->add(command.duration, {command.start, command.end}, {}, account.process.site_of(command));
    }
  }
  if (kernels.empty()) return;
  const auto top = std::ranges::max_element(kernels, {}, [](const auto& entry) { return entry.second.time; });
  const std::string_view name = top->first;
  const Evidence& evidence = top->second;
  const std::optional<std::string> title = title_of_dominant(name, evidence.time, all);
  if (!title) return;
  findings.propose({.kind = "dominant_kernel",
                    .title = *title,
                    .evidence = fmt::format("It ran {}.", evidence.how_often()),
                    .advice = "Make this kernel faster, or give it less work. `kernlap report --split size` shows "
                              "which of its launches cost most. " +
                              how_to_replay(name),
                    .at_stake = evidence.time,
                    .assumption = "if it took half the time",
                    .name = std::string(name),
                    .sites = evidence.sites.ranked()},
                   [&](std::size_t index) {
                     return Change{.duration = [&account = findings.processes[index].account, name](Index position) {
                       const Command& command = account.process.commands[position];
                       return command.launch != kNone && is_steady(account, command) &&
                                      account.process.name_of(command) == name
                                  ? command.duration / 2
                                  : 0;
                     }};
                   });
}

/// Reads and writes between the same places, after the first. A small copy takes a fixed time, which is not that of
/// moving its bytes.
Cuts repeated_transfers(const Account& account, Evidence& evidence) {
  constexpr std::uint64_t kSmall = 64 << 10;
  const Process& process = account.process;
  std::map<std::tuple<Work, std::uint32_t, std::uint64_t>, std::vector<Index>> alike;
  for (const Index index : account.by_start) {
    const Command& command = process.commands[index];
    if ((command.work == Work::read || command.work == Work::write) && command.bytes >= kSmall)
      alike[{command.work, command.route, command.bytes}].push_back(index);
  }
  Cuts cuts;
  for (const auto& [key, commands] : alike) {
    if (commands.size() < 3) continue;
    const Command& first = process.commands[commands.front()];
    const std::string name =
        fmt::format("{} of {}", process.name_of(first), format_bytes(static_cast<double>(first.bytes)));
    for (const Index index : std::span(commands).subspan(1)) {
      const Command& command = process.commands[index];
      if (is_steady(account, command))
        evidence.add(cuts[index] = command.duration, {command.start, command.end}, name, process.site_of(command));
    }
  }
  return cuts;
}

}  // namespace

std::optional<std::string> title_of_dominant(std::string_view kernel, Nanoseconds time, Nanoseconds all) {
  // Of three kernels that are alike, none stands out.
  if (time <= all / 20 * 7) return {};
  return fmt::format("{} takes {:.0f}% of the device's time", kernel,
                     100 * static_cast<double>(time) / static_cast<double>(all));
}

void find_slow_kernels(Findings& findings) {
  find_few_groups(findings);
  find_kernel_needs(findings);
  find_dominant_kernel(findings);
}

void find_repeated_transfers(Findings& findings) {
  Evidence evidence;
  std::vector<Cuts> cuts;
  cuts.reserve(findings.processes.size());
  for (const Replayable& process : findings.processes) cuts.push_back(repeated_transfers(process.account, evidence));
  findings.propose({.kind = "repeated_transfers",
                    .title = "Transfers between the same places take long",
                    .evidence = fmt::format(
                        "{} went between the same places as an earlier one: {}. kernlap does not look at the data.",
                        counted(evidence.count, "transfer"), evidence.largest()),
                    .advice = "If the data does not change, copy it once and keep it on the device. Otherwise, overlap "
                              "the copy on a second queue.",
                    .at_stake = evidence.time,
                    .assumption = "without those transfers",
                    .sites = evidence.sites.ranked()},
                   [&](std::size_t index) {
                     Change change = shortened_by(cuts[index]);
                     // A driver may stage the bytes inside the enqueue call.
                     change.call = [&own = cuts[index],
                                    &process = findings.processes[index].account.process](Index call) -> Nanoseconds {
                       const auto command = std::ranges::lower_bound(process.commands, call, {}, &Command::call);
                       if (command == process.commands.end() || command->call != call ||
                           !own.contains(static_cast<Index>(command - process.commands.begin())))
                         return 0;
                       return process.calls[call].end - process.calls[call].begin;
                     };
                     return change;
                   });
}

std::optional<Finding> rank_imbalance(std::span<const RankLoad> ranks, const Yardstick& yardstick) {
  if (ranks.size() < 2) return {};
  const auto [least, most] = std::ranges::minmax_element(ranks, {}, &RankLoad::busy);
  Nanoseconds spare = 0;
  for (const RankLoad& rank : ranks) spare = add_saturating(spare, most->busy - rank.busy);
  const Nanoseconds above_mean = spare / std::ssize(ranks);
  if (above_mean < most->busy / 5 || !yardstick.matters(spare, kSteady)) return {};
  // The ranks' waits for each other are not in the graph, so there is nothing to replay.
  return Finding{.kind = "unbalanced_ranks",
                 .title = "The ranks' device work is unbalanced",
                 .evidence = fmt::format("{} kept its device busy for {}, and {} for {}.", most->label,
                                         format_duration(most->busy), least->label, format_duration(least->busy)),
                 .advice = "Share the work more evenly. `kernlap report --by process` shows every rank.",
                 .at_stake = spare,
                 .saving = spare,
                 .assumption = "over all ranks, if they had equal shares and each now waits for the busiest"};
}

}  // namespace kernlap::analysis
