// Many programs leave their few objects to the end of the process, which harms nobody. Only growth is a finding.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyse/explain/trends.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Process;

constexpr std::int64_t kFewestLeaked = 5;
/// As the functions' names have them, and as nouns.
constexpr auto kCountedObjects =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Event", "event"},
                                                                  {"Kernel", "kernel"},
                                                                  {"Program", "program"},
                                                                  {"CommandQueue", "queue"},
                                                                  {"Context", "context"},
                                                                  {"Sampler", "sampler"}});

struct Uses {
  std::int64_t in_all = 0;
  std::array<std::int64_t, 2> in_half{};  ///< Of the loop.
};

class Loop {
 public:
  explicit Loop(std::span<const Interval> iterations)
      : halves_{Interval{iterations.front().begin, iterations[iterations.size() / 2].begin},
                Interval{iterations[iterations.size() / 2].begin, iterations.back().end + 1}} {}

  Loop(const Interval& first, const Interval& second) : halves_{first, second} {}

  void count(Uses& uses, Nanoseconds time, std::int64_t more) const {
    uses.in_all += more;
    for (const std::size_t half : {0, 1}) uses.in_half[half] += halves_[half].holds(time) ? more : 0;
  }

 private:
  std::array<Interval, 2> halves_;
};

/// The successful calls of each function, and last the events that enqueues gave, in the whole run and in the loop.
std::vector<Uses> count_uses(const Process& process, const Loop& loop) {
  std::vector<Uses> uses(process.functions.size() + 1);
  const auto count = [&](Uses& use, timeline::Index call) {
    const timeline::FoldedCalls* fold = process.folded(call);
    // Damage could make a count of any size.
    const std::int64_t calls = fold != nullptr ? std::min<std::int64_t>(fold->count, 1 << 30) : 1;
    loop.count(use, process.calls[call].begin, calls);
  };
  for (timeline::Index index = 0; index < process.calls.size(); ++index) {
    if (process.calls[index].status == 0) count(uses[process.calls[index].function], index);
  }
  for (const timeline::Command& command : process.commands) {
    if (command.program_has_event) count(uses.back(), command.call);
  }
  return uses;
}

/// How many were added in the loop and never dropped, if their number grew in both of its halves. A cache stops
/// growing.
std::int64_t growth(const Uses& kept) {
  const auto [least, most] = std::minmax(kept.in_half[0], kept.in_half[1]);
  return least > 0 && 4 * least >= most ? std::max<std::int64_t>(std::min(kept.in_all, least + most), 0) : 0;
}

/// References made less those dropped, by the names of the functions.
Uses kept_references(const Process& process, std::string_view object, const std::vector<Uses>& uses) {
  Uses leaked = object == "Event" ? uses.back() : Uses();
  for (std::size_t index = 0; index < process.functions.size(); ++index) {
    const auto is = [&](std::string_view verb) {
      return process.functions[index].starts_with(fmt::format("cl{}{}", verb, object));
    };
    const bool makes = is("Create") || is("CreateUser") || is("Retain") || is("Clone") || is("Link");
    const int change = makes ? 1 : is("Release") ? -1 : 0;
    leaked.in_all += change * uses[index].in_all;
    for (const std::size_t half : {0, 1}) leaked.in_half[half] += change * uses[index].in_half[half];
  }
  return leaked;
}

/// Counts the steady state's calls that made such an object. Which of them were never released is not recorded.
void add_makers(const ProcessRun& run, std::string_view object, SiteTimes& sites) {
  const Process& process = run.process;
  const auto count = [&](timeline::Index call) {
    if (run.phase(kSteady).holds(process.calls[call].begin)) sites.add(process.site_of(process.stack_of(call)), 1);
  };
  const std::string maker = fmt::format("clCreate{}{}", object == "Event" ? "User" : "", object);
  for (timeline::Index call = 0; call < process.call_stacks.size(); ++call) {
    if (process.functions[process.calls[call].function].starts_with(maker)) count(call);
  }
  for (const timeline::Command& command : process.commands) {
    if (object == "Event" && command.program_has_event) count(command.call);
  }
}

}  // namespace

void find_leaks(Findings& findings) {
  Leaks leaks{.bytes = 0};
  auto& [leaked, bytes, sites] = leaks;
  for (const ProcessRun& part : findings.run.processes) {
    const Process& process = part.process;
    if (!process.exited || process.lost_records || part.iterations().empty() || !process.slice.is_first() ||
        !process.slice.has_end()) {
      continue;
    }
    const Loop loop(part.iterations());
    const std::vector<Uses> uses = count_uses(process, loop);
    for (const auto& [object, noun] : kCountedObjects) {
      // Calls during a pause are not recorded, although allocations and their releases are.
      const std::int64_t count = process.pauses.empty() ? growth(kept_references(process, object, uses)) : 0;
      leaked[noun] += count;
      if (count >= kFewestLeaked) add_makers(part, object, sites);
    }
    Uses buffers;
    Uses sizes;
    for (const timeline::Allocation& allocation : process.allocations) {
      if (allocation.released || !allocation.created) continue;
      loop.count(buffers, *allocation.created, 1);
      constexpr std::uint64_t kLargest = std::uint64_t{1} << 38;  // Damage could make a size of any value.
      if (allocation.parent == timeline::kNone)
        loop.count(sizes, *allocation.created, static_cast<std::int64_t>(std::min(allocation.bytes, kLargest)));
    }
    leaked["buffer"] += growth(buffers);
    for (const timeline::Allocation& allocation : process.allocations) {
      if (growth(buffers) >= kFewestLeaked && !allocation.released &&
          part.phase(kSteady).holds(allocation.created.value_or(-1)))
        sites.add(process.site_of(allocation.stack), 1);
    }
    if (growth(buffers) > 0) *bytes += static_cast<double>(sizes.in_half[0] + sizes.in_half[1]);
  }
  if (std::optional<Finding> finding = leaks.finding()) findings.state(std::move(*finding));
}

std::optional<Finding> Leaks::finding() const {
  std::vector<std::string> parts;
  for (const auto& [noun, count] : counts) {
    if (count >= kFewestLeaked)
      parts.push_back(counted(count, noun) +
                      (noun == "buffer" && bytes ? " of " + format_bytes(*bytes) + " in all" : ""));
  }
  if (parts.empty()) return {};
  return Finding{
      .kind = "leak",
      .title = "Objects pile up inside the loop",
      .evidence = fmt::format("Made throughout the steady state, and never released: {}.", fmt::join(parts, ", ")),
      .advice =
          "Release each in the iteration that made it, or reuse it. Pass a null pointer for an event that "
          "nothing needs.",
      .sites = sites.ranked()};
}

void LeakTrend::add(const ProcessRun& part) {
  const Process& process = part.process;
  has_iterations_ |= !part.iterations().empty();
  is_complete_ = process.exited && !process.lost_records && process.slice.has_end();
  const Loop loop(part.phase(kSteady), part.window());
  const auto note = [&](std::string_view noun, const Uses& kept) {
    in_loop_[noun].push_back(kept.in_half[0]);
    in_all_[noun] += kept.in_half[1];
  };
  Uses buffers;
  for (const timeline::Allocation& allocation : process.allocations) {
    if (allocation.created) loop.count(buffers, *allocation.created, 1);
    if (allocation.released) loop.count(buffers, *allocation.released, -1);
  }
  note("buffer", buffers);
  if (!process.pauses.empty()) return;
  const std::vector<Uses> uses = count_uses(process, loop);
  for (const auto& [object, noun] : kCountedObjects) note(noun, kept_references(process, object, uses));
}

void LeakTrend::add_to(Leaks& leaks) const {
  if (!has_iterations_ || !is_complete_) return;
  for (const auto& [noun, slices] : in_loop_) {
    Uses kept{in_all_.at(noun)};
    for (std::size_t index = 0; index < slices.size(); ++index)
      kept.in_half.at(2 * index / slices.size()) += slices[index];
    leaks.counts[noun] += growth(kept);
  }
}

}  // namespace kernlap::analysis
