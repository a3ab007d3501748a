#include "analyse/account/host_profile.hpp"

namespace kernlap::analysis {

using timeline::kNone;

HostProfile::HostProfile(const timeline::Process& process) : process_(process), calls_(process.threads.size()) {
  for (Index call = 0; call < process.call_stacks.size(); ++call) {
    if (process.call_stacks[call] != kNone) calls_[process.calls[call].thread].push_back(call);
  }
  for (std::vector<Index>& calls : calls_)
    std::ranges::stable_sort(calls, {}, [&](Index call) { return process.calls[call].begin; });
}

timeline::Index HostProfile::last_stack(Index thread, Nanoseconds time) const {
  const std::vector<Index>& calls = calls_[thread];
  const auto next = std::ranges::upper_bound(calls, time, {}, [&](Index call) { return process_.calls[call].begin; });
  return next != calls.begin() ? process_.call_stacks[next[-1]] : kNone;
}

timeline::Index HostProfile::thread_of(const Gap& gap) const {
  const Index command = gap.after != kNone ? gap.after : gap.before;
  return command != kNone ? process_.calls[process_.commands[command].call].thread : 0;
}

void HostProfile::add(Index thread, const Interval& stretch) {
  const std::vector<Index>& calls = calls_[thread];
  auto next =
      std::ranges::upper_bound(calls, stretch.begin, {}, [&](Index call) { return process_.calls[call].begin; });
  for (Nanoseconds now = stretch.begin; now < stretch.end; ++next) {
    const Index before = next != calls.begin() ? process_.call_stacks[next[-1]] : kNone;
    const Index after = next != calls.end() ? process_.call_stacks[*next] : kNone;
    const Nanoseconds until = after != kNone ? std::min(process_.calls[*next].begin, stretch.end) : stretch.end;
    if (before != kNone && process_.calls[next[-1]].end > now) {
      const timeline::Call& call = process_.calls[next[-1]];
      in_calls[{before, call.function}] += std::min(call.end, until) - now;
      now = std::min(call.end, until);
    }
    if (now < until) add_own_time(thread, {now, until}, between[{before, after}]);
    now = until;
    if (after == kNone) break;
  }
}

void HostProfile::add_own_time(Index thread, const Interval& stretch, Between& entry) const {
  entry.time += stretch.length();
  auto sample = std::ranges::lower_bound(process_.samples, stretch.begin, {}, &timeline::Sample::time);
  for (; sample != process_.samples.end() && sample->time < stretch.end; ++sample) {
    if (sample->tid == process_.threads[thread].tid) {
      (sample->is_of_python ? entry.python : entry.native)[sample->stack] += sample->duration;
    } else if (!sample->is_of_python) {
      entry.other_threads[sample->stack] += sample->duration;
    }
  }
}

Nanoseconds sum_of(const HostProfile::Sampled& sampled) {
  Nanoseconds sum = 0;
  for (const auto& [stack, time] : sampled) sum += time;
  return sum;
}

}  // namespace kernlap::analysis
