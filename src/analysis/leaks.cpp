// Many programs leave their few objects to the end of the process, which harms nobody. Only growth is a finding.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/findings.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Process;

constexpr std::int64_t kFewestLeaked = 5;

/// References made less those dropped, by the names of the functions. Gives the least of that over the whole run and
/// since `from`.
std::int64_t leaked_references(const Process& process, std::string_view object, Nanoseconds from) {
  std::vector<int> change_of;
  for (const std::string& function : process.functions) {
    const auto is = [&](std::string_view verb) { return function.starts_with(fmt::format("cl{}{}", verb, object)); };
    const bool makes = is("Create") || is("CreateUser") || is("Retain") || is("Clone") || is("Link");
    change_of.push_back(makes ? 1 : is("Release") ? -1 : 0);
  }
  std::int64_t in_all = 0;
  std::int64_t since = 0;
  const auto count = [&](const timeline::Call& call, int change) {
    in_all += change;
    since += call.begin >= from ? change : 0;
  };
  for (const timeline::Call& call : process.calls) count(call, call.status == 0 ? change_of[call.function] : 0);
  for (const timeline::Command& command : process.commands)
    count(process.calls[command.call], object == "Event" && command.program_has_event ? 1 : 0);
  return std::min(in_all, since);
}

}  // namespace

std::optional<Finding> find_leaks(const timeline::Timeline& timeline, std::span<const Iterations> iterations) {
  std::map<std::string_view, std::int64_t> leaked;
  double bytes = 0;
  for (std::size_t index = 0; index < iterations.size(); ++index) {
    const Process& process = timeline.processes[index];
    if (!process.exited || process.lost_records || iterations[index].steady.empty()) continue;
    const Nanoseconds from = iterations[index].steady.front().begin;
    for (const auto& [object, noun] : {std::pair("Event", "event"),
                                       {"Kernel", "kernel"},
                                       {"Program", "program"},
                                       {"CommandQueue", "queue"},
                                       {"Context", "context"},
                                       {"Sampler", "sampler"}}) {
      // Calls during a pause are not recorded, although allocations and their releases are.
      if (process.pauses.empty()) leaked[noun] += std::max<std::int64_t>(leaked_references(process, object, from), 0);
    }
    for (const timeline::Allocation& allocation : process.allocations) {
      if (allocation.released || allocation.created < from) continue;
      ++leaked["buffer"];
      bytes += allocation.parent == timeline::kNone ? static_cast<double>(allocation.bytes) : 0;
    }
  }
  std::vector<std::string> parts;
  for (const auto& [noun, count] : leaked) {
    if (count >= kFewestLeaked)
      parts.push_back(counted(count, noun) + (noun == "buffer" ? " of " + format_bytes(bytes) + " in all" : ""));
  }
  if (parts.empty()) return {};
  return Finding{
      "leak",
      "Objects leak inside the loop",
      {},
      fmt::format("Made after the warm-up, and never released: {}.", fmt::join(parts, ", ")),
      "Release each in the iteration that made it, or reuse it. Pass a null pointer for an event that nothing needs."};
}

}  // namespace kernlap::analysis
