// The account of a process's wall time: each instant has one phase and one cause.
#pragma once

#include <functional>

#include "analyse/account/compiling.hpp"
#include "analyse/account/run.hpp"

namespace kernlap::analysis {

enum Cause : std::uint8_t {
  kDevice,
  kHost,
  kBuild,
  kUserEvent,
  kDependency,
  kLaunch,
  kUnknown,
  kUnrecorded,
  kCauseCount
};
using CauseTimes = std::array<Nanoseconds, kCauseCount>;

std::string_view name_of(Cause cause);
std::string_view meaning_of(Cause cause);

/// A stretch in which none of some commands ran.
struct Gap : Interval {
  struct Piece : Interval {
    Cause cause{};
  };
  timeline::Index before = timeline::kNone;  ///< The command that ended at its beginning, if any.
  timeline::Index after = timeline::kNone;   ///< The one that started at its end, if any.
  std::vector<Piece> pieces = {};            ///< They cover it, in order.
};

/// One device's time, from the first enqueue on it to its last command's end, within the selection.
struct DeviceTime {
  Nanoseconds span = 0;
  CauseTimes causes{};
};

class Account {
 public:
  explicit Account(const ProcessRun& process_run);

  const ProcessRun& run;
  const timeline::Process& process;
  const Dependencies dependencies;
  /// The kernels and transfers that have times, by their starts. None for a sampled process: its gaps are not idle
  /// time.
  const std::vector<timeline::Index> by_start;
  const Compiling compiling;

  /// They add up to the length of the run's window.
  const std::array<CauseTimes, kPhaseCount>& times() const { return times_; }
  /// Empty if no work on the device has times.
  std::optional<DeviceTime> device_time(timeline::Index device) const;

  /// The gaps of one device, or with kNone those in which every device was idle, in order and over the process's life.
  void for_each_gap(timeline::Index device, const std::function<void(const Gap&)>& visit) const;

 private:
  std::array<CauseTimes, kPhaseCount> times_{};
};

}  // namespace kernlap::analysis
