// Where a driver compiled. That is not only in clBuildProgram: some finish the job when they are asked for a binary or
// a kernel, or at a kernel's first launch.
#pragma once

#include <map>

#include "analyse/account/dependencies.hpp"

namespace kernlap::analysis {

struct Compiling {
  /// `by_start` is the commands that have times, in the order of their starts.
  Compiling(const timeline::Process& process, const Dependencies& dependencies,
            std::span<const timeline::Index> by_start);

  /// In the order of the process's calls.
  std::vector<timeline::Index> calls;
  /// For a kernel's first launch: a long stretch in which the driver had it, ready, on an idle device.
  std::map<timeline::Index, Interval> delays;
  /// How long a launch that had started was held up by a compile call, which it ended together with. PoCL does that.
  std::map<timeline::Index, Interval> held;
  Cover in_calls;

  bool has_call(timeline::Index call) const { return std::ranges::binary_search(calls, call); }
  /// Empty for most commands.
  Interval delay_of(timeline::Index command) const {
    const auto found = delays.find(command);
    return found != delays.end() ? found->second : Interval();
  }
};

/// A ready command that waits for longer is held up by something other than its launch.
inline constexpr Nanoseconds kLongestLaunch = 10'000'000;

}  // namespace kernlap::analysis
