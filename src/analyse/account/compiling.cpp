#include "analyse/account/compiling.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

/// For each function, how long a call must take to count as compiling.
std::vector<Nanoseconds> shortest_compiles(const Process& process) {
  constexpr Nanoseconds kLongerThanAQuestion = 1'000'000;
  std::vector<Nanoseconds> shortest;
  for (const std::string& name : process.functions) {
    const bool builds = name == "clBuildProgram" || name == "clCompileProgram" || name == "clLinkProgram";
    const bool may_build = name == "clGetProgramInfo" || name == "clGetKernelWorkGroupInfo" ||
                           name.starts_with("clCreateKernel") || name.starts_with("clCreateProgram");
    shortest.push_back(builds ? 0 : may_build ? kLongerThanAQuestion : Blocker::kNever);
  }
  return shortest;
}

std::map<Index, Interval> held_launches(const Process& process, std::span<const Index> commands,
                                        std::vector<Interval> compiles) {
  constexpr Nanoseconds kTogether = 1'000'000;
  std::ranges::sort(compiles, {}, &Interval::end);
  std::map<Index, Interval> held;
  for (const Index index : commands) {
    const timeline::Command& command = process.commands[index];
    if (command.launch == kNone || command.duration <= kLongestLaunch) continue;
    const auto compile = std::ranges::lower_bound(compiles, command.end - kTogether, {}, &Interval::end);
    if (compile == compiles.end() || compile->end > command.end + kTogether) continue;
    if (const Interval both = compile->within({command.start, command.end}); both.length() > kLongestLaunch)
      held.emplace(index, both);
  }
  return held;
}

}  // namespace

Compiling::Compiling(const Process& process, const Dependencies& dependencies, std::span<const Index> by_start) {
  const std::vector<Nanoseconds> shortest = shortest_compiles(process);
  for (Index index = 0; index < process.calls.size(); ++index) {
    const timeline::Call& call = process.calls[index];
    if (call.end - call.begin >= shortest[call.function]) calls.push_back(index);
  }

  std::vector<bool> has_run(process.launches.size(), process.slice.follows_commands);  // They may have.
  std::vector<Nanoseconds> busy_until(process.devices.size(), std::numeric_limits<Nanoseconds>::min());
  for (const Index index : by_start) {
    const timeline::Command& command = process.commands[index];
    Nanoseconds& idle_since = busy_until[process.queues[command.queue].device];
    if (command.launch != kNone && !has_run[command.launch]) {
      has_run[command.launch] = true;
      const timeline::Call& enqueue = process.calls[command.call];
      const Nanoseconds ready = std::max({enqueue.begin, idle_since, dependencies.blocker_of(index).until});
      const bool in_enqueue = Interval{ready, std::min(enqueue.end, command.start)}.length() > kLongestLaunch;
      if (in_enqueue) calls.push_back(command.call);
      // Before it was submitted, it may only have lacked a flush.
      const Interval delay{in_enqueue ? ready : std::max(ready, command.submitted.value_or(command.start)),
                           command.start};
      if (delay.length() > kLongestLaunch) delays.emplace(index, delay);
    }
    idle_since = std::max(idle_since, command.end);
  }
  std::ranges::sort(calls);

  std::vector<Interval> stretches;
  stretches.reserve(calls.size());
  for (const Index call : calls) stretches.push_back({process.calls[call].begin, process.calls[call].end});
  held = held_launches(process, by_start, stretches);
  for (const timeline::Build& build : process.builds)  // These are recorded in a pause too.
    stretches.push_back({build.begin, build.begin + build.duration.value_or(0)});
  in_calls = Cover(std::move(stretches));
}

}  // namespace kernlap::analysis
