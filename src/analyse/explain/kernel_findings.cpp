// Findings from what a GPU's driver says that a kernel needs.
#include <fmt/format.h>

#include "analyse/explain/findings.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

struct GpuLaunch {
  const timeline::Device& device;
  const KernelNeeds& needs;
  const timeline::Launch& launch;

  /// 0 if the driver chose it.
  std::uint64_t group_size() const {
    std::uint64_t size = launch.local_size.empty() ? 0 : 1;
    for (const std::uint64_t length : launch.local_size) size *= length;
    return size;
  }
  double items() const {
    double count = 1;
    for (const std::uint64_t length : launch.global_size) count *= static_cast<double>(length);
    return count;
  }
};

/// What is wrong with a launch, and the share of its time that this puts at stake.
struct Fault {
  std::string text;
  double share = 0;
};

struct Faulty {
  Evidence evidence;
  std::string text;  ///< Of the longest launch.
  Nanoseconds longest = 0;
  std::map<std::pair<std::size_t, timeline::Index>, Nanoseconds> cuts;  ///< By process and command.
};

/// Among the steady launches that take longer than launching does, by kernel name.
std::map<std::string, Faulty> faulty_kernels(const Findings& findings, Fault (*examine)(const GpuLaunch&)) {
  std::map<std::string, Faulty> kernels;
  for (std::size_t position = 0; position < findings.processes.size(); ++position) {
    const Account& account = findings.processes[position].account;
    const timeline::Process& process = account.process;
    std::map<std::pair<timeline::Index, timeline::Index>, Fault> faults;  // By launch and queue.
    for (const timeline::Index index : account.by_start) {
      const timeline::Command& command = process.commands[index];
      if (command.duration < kLongerThanALaunch || !process.device_of(command).is_gpu) continue;
      const KernelNeeds* needs = process.needs_of(command);
      if (needs == nullptr || !account.run.phase(kSteady).holds(account.run.time_of(command))) continue;
      const auto [entry, is_new] = faults.try_emplace({command.launch, command.queue});
      if (is_new) entry->second = examine({process.device_of(command), *needs, process.launches[command.launch]});
      const Fault& fault = entry->second;
      if (fault.share == 0) continue;
      Faulty& kernel = kernels[std::string(process.name_of(command))];
      const auto cut = static_cast<Nanoseconds>(fault.share * static_cast<double>(command.duration));
      kernel.evidence.add(kernel.cuts[{position, index}] = cut, {command.start, command.end}, {},
                          process.site_of(command));
      if (command.duration > kernel.longest)
        std::tie(kernel.text, kernel.longest) = std::tie(fault.text, command.duration);
    }
  }
  return kernels;
}

Fault examine_local_size(const GpuLaunch& it) {
  const double idle = it.needs.idle_lanes(it.group_size());
  // With so few work-items, larger groups would only leave compute units empty.
  const double fewest = static_cast<double>(it.device.compute_units) * static_cast<double>(it.needs.group_multiple);
  if (idle < 0.25 || it.items() < 4 * fewest) return {};
  return {fmt::format(
              "Its work-groups are {}, and the device runs {} work-items as one, so {:.0f}% of the lanes do nothing.",
              timeline::format_sizes(it.launch.local_size), it.needs.group_multiple, 100 * idle),
          idle};
}

Fault examine_spills(const GpuLaunch& it) {
  if (!it.needs.spills()) return {};
  return {fmt::format("Each work-item keeps {} in memory, and not in registers.",
                      format_bytes(static_cast<double>(std::max(it.needs.spill_bytes, it.needs.private_bytes)))),
          1};
}

Fault examine_residency(const GpuLaunch& it) {
  constexpr double kFewItems = 256;  // An eighth of what most compute units hold.
  if (it.needs.local_bytes == 0 || it.group_size() == 0) return {};
  const std::optional<ComputeUnit> unit = nvidia_unit(it.device.compute_capability);
  const std::uint64_t groups =
      unit ? occupancy(*unit, it.needs, it.group_size()).groups : it.device.local_bytes / it.needs.local_bytes;
  const double resident = static_cast<double>(groups) * static_cast<double>(it.group_size());
  const bool is_for_local_memory = !unit || occupancy(*unit, it.needs, it.group_size()).limit == "local memory";
  if (groups == 0 || resident > kFewItems || !is_for_local_memory ||
      it.items() < 2 * resident * static_cast<double>(it.device.compute_units))
    return {};
  return {
      fmt::format("Each work-group takes {} of local memory, so a compute unit holds about {}, or {:.0f} work-items.",
                  format_bytes(static_cast<double>(it.needs.local_bytes)), counted(groups, "group"), resident),
      1};
}

Finding finding_about(const std::string& name, const Faulty& kernel, const char* kind, std::string_view title,
                      std::string_view advice) {
  return {.kind = kind,
          .title = fmt::format("{} {}", name, title),
          .evidence = kernel.text,
          .advice = fmt::format("{} {}", advice, how_to_replay(name)),
          .at_stake = kernel.evidence.time,
          .name = name,
          .sites = kernel.evidence.sites.ranked()};
}

}  // namespace

std::string how_to_replay(std::string_view kernel) {
  constexpr std::size_t kLongestWord = 70;  // A terminal would shorten a longer one.
  return fmt::format(
      "To see what limits it and try changes, record with `--capture {}`, and then use `kernlap replay`.",
      shell_word(std::string(kernel.substr(0, kLongestWord)) + (kernel.size() > kLongestWord ? "*" : "")));
}

void find_kernel_needs(Findings& findings) {
  for (const auto& entry : faulty_kernels(findings, examine_local_size)) {
    const Faulty& kernel = entry.second;
    Finding finding = finding_about(entry.first, kernel, "poor_local_size", "has a poor local size",
                                    "Choose a local size that is a multiple of that.");
    finding.assumption = "if its time fell with its idle lanes";
    findings.propose(std::move(finding), [&](std::size_t process) {
      return Change{.duration = [&kernel, process](timeline::Index command) {
        const auto cut = kernel.cuts.find({process, command});
        return cut != kernel.cuts.end() ? cut->second : 0;
      }};
    });
  }
  // Nothing in a trace says what the next two cost.
  for (const auto& [name, kernel] : faulty_kernels(findings, examine_spills)) {
    if (!findings.matters(kernel.evidence.time, kSteady)) continue;
    findings.state(finding_about(name, kernel, "spills", "does not fit in registers",
                                 "Index private arrays only with constants, or give each work-item less to hold."));
  }
  for (const auto& [name, kernel] : faulty_kernels(findings, examine_residency)) {
    if (!findings.matters(kernel.evidence.time, kSteady)) continue;
    findings.state(finding_about(name, kernel, "few_resident_groups", "leaves little work to hide its waits behind",
                                 "Use less local memory, or share it among more work-items."));
  }
}

}  // namespace kernlap::analysis
