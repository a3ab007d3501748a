// Many programs leave their few objects to the end of the process, which harms nobody. Only growth is a finding.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "analyse/explain/findings.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Process;

constexpr std::int64_t kFewestLeaked = 5;

struct Uses {
  std::int64_t in_all = 0;
  std::int64_t lately = 0;
};

/// The loop, which for a thread that starts late begins with that thread's first enqueue: before it comes its setup.
class Loop {
 public:
  Loop(const Process& process, Nanoseconds begin) : begin_(begin) {
    std::vector<std::optional<Nanoseconds>> first_enqueues(process.threads.size());
    for (const timeline::Command& command : process.commands) {
      const timeline::Call& call = process.calls[command.call];
      first_enqueues[call.thread] = std::min(call.begin, first_enqueues[call.thread].value_or(call.begin));
    }
    for (const timeline::Call& call : process.calls) {
      if (call.begin >= begin && call.begin < first_enqueues[call.thread] &&
          !process.functions[call.function].starts_with("clRelease"))
        setup_.insert(call.begin);
    }
  }

  bool holds_call_at(Nanoseconds time) const { return time >= begin_ && !setup_.contains(time); }

 private:
  Nanoseconds begin_;
  std::set<Nanoseconds> setup_;
};

/// The successful calls of each function, and last the events that enqueues gave, in the whole run and in the loop.
std::vector<Uses> count_uses(const Process& process, const Loop& loop) {
  std::vector<Uses> uses(process.functions.size() + 1);
  const auto count = [&](Uses& use, timeline::Index call) {
    const timeline::FoldedCalls* fold = process.folded(call);
    // Damage could make a count of any size.
    const std::int64_t calls = fold != nullptr ? std::min<std::int64_t>(fold->count, 1 << 30) : 1;
    use.in_all += calls;
    use.lately += loop.holds_call_at(process.calls[call].begin) ? calls : 0;
  };
  for (timeline::Index index = 0; index < process.calls.size(); ++index) {
    if (process.calls[index].status == 0) count(uses[process.calls[index].function], index);
  }
  for (const timeline::Command& command : process.commands) {
    if (command.program_has_event) count(uses.back(), command.call);
  }
  return uses;
}

/// References made less those dropped, by the names of the functions: the least of that in all and lately.
std::int64_t leaked_references(const Process& process, std::string_view object, const std::vector<Uses>& uses) {
  Uses leaked = object == "Event" ? uses.back() : Uses();
  for (std::size_t index = 0; index < process.functions.size(); ++index) {
    const auto is = [&](std::string_view verb) {
      return process.functions[index].starts_with(fmt::format("cl{}{}", verb, object));
    };
    const bool makes = is("Create") || is("CreateUser") || is("Retain") || is("Clone") || is("Link");
    const int change = makes ? 1 : is("Release") ? -1 : 0;
    leaked.in_all += change * uses[index].in_all;
    leaked.lately += change * uses[index].lately;
  }
  return std::min(leaked.in_all, leaked.lately);
}

}  // namespace

std::optional<Finding> find_leaks(const timeline::Timeline& timeline, std::span<const Iterations> iterations) {
  std::map<std::string_view, std::int64_t> leaked;
  double bytes = 0;
  for (std::size_t index = 0; index < iterations.size(); ++index) {
    const Process& process = timeline.processes[index];
    if (!process.exited || process.lost_records || iterations[index].steady.empty()) continue;
    const Loop loop(process, iterations[index].steady.front().begin);
    const std::vector<Uses> uses = count_uses(process, loop);
    for (const auto& [object, noun] : {std::pair("Event", "event"),
                                       {"Kernel", "kernel"},
                                       {"Program", "program"},
                                       {"CommandQueue", "queue"},
                                       {"Context", "context"},
                                       {"Sampler", "sampler"}}) {
      // Calls during a pause are not recorded, although allocations and their releases are.
      if (process.pauses.empty()) leaked[noun] += std::max<std::int64_t>(leaked_references(process, object, uses), 0);
    }
    for (const timeline::Allocation& allocation : process.allocations) {
      if (allocation.released || !allocation.created || !loop.holds_call_at(*allocation.created)) continue;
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
