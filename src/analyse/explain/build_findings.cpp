// Findings about compiling.
#include <fmt/format.h>

#include <set>

#include "analyse/explain/findings.hpp"
#include "analyse/report/names.hpp"
#include "base/status.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Build;
using timeline::Index;
using timeline::Process;

/// Tells the compiling that a process does again and again from that which it does once.
class BuildHabits {
 public:
  BuildHabits(const Account& account, Evidence& repeats) : run_(account.run) {
    const Process& process = account.process;
    std::vector<const Build*> builds;
    builds.reserve(process.builds.size());
    for (const Build& build : process.builds) builds.push_back(&build);
    std::ranges::sort(builds, {}, &Build::begin);
    std::set<std::tuple<std::uint64_t, Index, std::string_view>> seen;
    std::set<const Interval*> iterations_with_builds;
    std::vector<Interval> repeated;
    for (const Build* build : builds) {
      const std::vector<Interval>& steady = run_.all_iterations().steady;
      if (const auto next = std::ranges::upper_bound(steady, build->begin, {}, &Interval::end);
          next != steady.end() && run_.phase_at(build->begin) == kSteady)
        iterations_with_builds.insert(&*next);
      // Older traces do not say what a link's inputs were compiled with.
      const bool is_known =
          build->source_hash != 0 && build->duration && process.functions[build->function] != "clLinkProgram";
      if (!is_known || build->status != 0 || seen.emplace(build->source_hash, build->function, build->options).second)
        continue;
      const Interval& stretch = repeated.emplace_back(Interval{build->begin, build->begin + *build->duration});
      repeats.add(stretch.within(run_.window()), fmt::format("program {:08x}", build->source_hash >> 32));
    }
    repeated_ = Cover(std::move(repeated));
    builds_in_loop_ = iterations_with_builds.size() >= 3;
  }

  bool is_habit(const Interval& stretch) const {
    return (builds_in_loop_ && run_.phase_at(stretch.begin) == kSteady) || repeated_.overlap(stretch) > 0;
  }

 private:
  const ProcessRun& run_;
  Cover repeated_;
  bool builds_in_loop_ = false;
};

struct Compiles {
  Evidence evidence;  ///< By where it was done.
  std::array<Nanoseconds, kPhaseCount> by_phase{};
  std::int64_t builds = 0;

  void add(const ProcessRun& run, const Interval& stretch, std::string_view place, Index call) {
    evidence.add(stretch.within(run.window()), place, run.process.site_of(run.process.stack_of(call)));
    by_phase[run.phase_at(stretch.begin)] += stretch.within(run.window()).length();
  }
  Phase phase() const { return static_cast<Phase>(std::ranges::max_element(by_phase) - by_phase.begin()); }
  std::string text() const {
    return fmt::format("{} went to compiling {}: in {}.", format_duration(evidence.time),
                       builds > 0 ? counted(builds, "program") : "kernels", evidence.largest());
  }
};

}  // namespace

void find_failed_builds(Findings& findings) {
  std::optional<Finding> finding;
  std::int64_t failures = 0;
  for (const ProcessRun& part : findings.run.processes) {
    for (const Build& build : part.process.builds) {
      if (build.status == 0 || !part.holds(build.begin) || ++failures > 1) continue;
      finding = Finding{
          .kind = "failed_build",
          .phase = part.phase_at(build.begin),
          .title = "A program failed to build",
          .evidence = fmt::format("{} returned {} for {}, at {}.", part.process.functions[build.function],
                                  describe_status(build.status), program_name(build), format_duration(build.begin)),
          .advice = build.log.empty()
                        ? "The trace holds no build log. Check the build options, and that the driver has a compiler."
                        : "Fix what the build log says. A missing header often needs an -I option.",
          .log = build.log};
      if (const timeline::Frame* site = part.process.site_of(build.stack)) finding->sites = {*site};
    }
  }
  if (!finding) return;
  if (failures > 1) finding->evidence += fmt::format(" {} failed too.", counted(failures - 1, "later build"));
  findings.state(std::move(*finding));
}

void find_slow_builds(Findings& findings) {
  Evidence repeats;
  std::deque<BuildHabits> habits;
  std::array<Compiles, 2> compiles;  // Once, and as a habit.
  for (const auto& [account, replay] : findings.processes) {
    const BuildHabits& own = habits.emplace_back(account, repeats);
    const Process& process = account.process;
    std::vector<std::tuple<Interval, std::string_view, Index>> stretches;  // With the call.
    for (const Index index : account.compiling.calls) {
      const timeline::Call& call = process.calls[index];
      const std::string& function = process.functions[call.function];
      if (!function.starts_with("clEnqueue"))  // That one has a delay too.
        stretches.emplace_back(Interval{call.begin, call.end}, function, index);
    }
    for (const auto& [command, delay] : account.compiling.delays)
      stretches.emplace_back(delay, "kernels' first launches", process.commands[command].call);
    // Threads may compile side by side, and no instant counts twice.
    std::ranges::stable_sort(stretches, {}, [](const auto& stretch) { return std::get<Interval>(stretch).begin; });
    Nanoseconds counted_until = std::numeric_limits<Nanoseconds>::min();
    for (const auto& [stretch, place, call] : stretches) {
      compiles[own.is_habit(stretch)].add(account.run, {std::max(stretch.begin, counted_until), stretch.end}, place,
                                          call);
      counted_until = std::max(counted_until, stretch.end);
    }
    for (const Build& build : process.builds) {
      if (account.run.holds(build.begin) && build.duration && process.functions[build.function] != "clLinkProgram")
        ++compiles[own.is_habit({build.begin, build.begin + *build.duration})].builds;
    }
  }
  const auto without = [&](bool as_habit) {
    return [&, as_habit](std::size_t index) {
      const Account& account = findings.processes[index].account;
      const auto removed = [&, index, as_habit](const Interval& stretch) {
        return habits[index].is_habit(stretch) == as_habit ? stretch.within(account.run.window()).length() : 0;
      };
      return Change{.duration = [=, &held = account.compiling.held](
                                    Index command) { return held.contains(command) ? removed(held.at(command)) : 0; },
                    .compile_at_launch = [=](Index, const Interval& delay) { return removed(delay); },
                    .call =
                        [=, &account](Index call) {
                          const timeline::Call& made = account.process.calls[call];
                          return account.compiling.has_call(call) ? removed({made.begin, made.end}) : 0;
                        }};
    };
  };
  findings.propose(
      {.kind = "slow_builds",
       .phase = compiles[0].phase(),
       .title = "Compiling kernels takes long",
       .evidence = compiles[0].text(),
       .advice = "Keep the built programs between runs: in the driver's cache, or by saving CL_PROGRAM_BINARIES "
                 "for clCreateProgramWithBinary. Build only what is used. `kernlap report --by build` lists them.",
       .at_stake = compiles[0].evidence.time,
       .assumption = "if compiling took no time",
       .sites = compiles[0].evidence.sites.ranked()},
      without(false));
  std::string evidence = compiles[1].text();
  if (repeats.count > 0) {
    evidence += fmt::format(" {} repeated a source that had been built with the same options: {}.",
                            counted(repeats.count, "build"), repeats.largest());
  }
  findings.propose(
      {.kind = "build_in_loop",
       .phase = compiles[1].phase(),
       .title = "Programs are built again and again",
       .evidence = evidence,
       .advice = "Build each program once, and keep it and its kernels. Pass what changes as arguments, rather "
                 "than as source or options.",
       .at_stake = compiles[1].evidence.time,
       .assumption = "if each were built once",
       .sites = compiles[1].evidence.sites.ranked()},
      without(true));
}

}  // namespace kernlap::analysis
