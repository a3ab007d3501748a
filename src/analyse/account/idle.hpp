// Why a device was idle.
#pragma once

#include <array>
#include <functional>

#include "analyse/account/cover.hpp"
#include "analyse/account/dependencies.hpp"

namespace kernlap::analysis {

enum Cause : std::uint8_t { kHost, kBuild, kUserEvent, kDependency, kLaunch, kUnknown, kCauseCount };
using CauseTimes = std::array<Nanoseconds, kCauseCount>;

/// A stretch in which none of a process's commands ran on a device.
struct Gap : Interval {
  timeline::Index before = timeline::kNone;  ///< The command that ended at its beginning, if any.
  timeline::Index after = timeline::kNone;   ///< The one that started at its end.
  CauseTimes causes = {};                    ///< They add up to its length.
  std::vector<Interval> host = {};           ///< Its parts with kHost.
};

struct DeviceTime {
  Interval span;
  Nanoseconds busy = 0;
  std::vector<timeline::Index> commands;  ///< Those with times, in the order of their starts.
};

/// Empty if no work on the device has times.
std::optional<DeviceTime> device_time(const timeline::Process& process, const Dependencies& dependencies,
                                      timeline::Index device);

/// In order. With the busy time, they add up to the span.
void for_each_gap(const timeline::Process& process, const Dependencies& dependencies, const DeviceTime& device,
                  const std::function<void(const Gap&)>& visit);

}  // namespace kernlap::analysis
