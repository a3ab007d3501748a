// A long trace is analysed in batches, which each fit in memory. A batch holds slices of processes.
#pragma once

#include <limits>

#include "base/clock.hpp"
#include "trace/dropped.hpp"

namespace kernlap::timeline {

inline constexpr Nanoseconds kEarliest = std::numeric_limits<Nanoseconds>::min();
inline constexpr Nanoseconds kLatest = std::numeric_limits<Nanoseconds>::max();

/// The part of a process that is in memory. By default, all of it.
///
/// It has every definition, whatever goes on between `begin` and `end`, and a margin on each side that makes sense of
/// that. So a record may be in several slices, and counts only in the one that `holds` its time.
struct Slice {
  Nanoseconds begin = kEarliest;
  Nanoseconds end = kLatest;
  Nanoseconds margin_begin = kEarliest;
  Nanoseconds margin_end = kLatest;
  bool follows_commands = false;   ///< Some were enqueued before its margins.
  bool precedes_commands = false;  ///< Some after.
  bool is_streamed = false;        ///< There are other batches.
  /// It ends where a growing trace did. So an iteration counts in the slice in which it ends, and not where it begins.
  bool is_live = false;

  bool holds(Nanoseconds time) const { return time >= begin && time < end; }
  /// Of those that are analysed.
  bool is_first() const { return begin == kEarliest; }
  bool is_last() const { return end == kLatest; }
  /// Of the process.
  bool has_start() const { return is_first() && margin_begin == kEarliest; }
  bool has_end() const { return is_last() && margin_end == kLatest; }
  bool is_whole() const { return has_start() && has_end(); }
};

/// What is known of a whole trace before any batch is read.
struct Outline {
  std::size_t processes = 0;
  std::size_t ranks = 0;
  Nanoseconds end = 0;
  Nanoseconds origin = 0;  ///< The time on its first process's host at which the trace began.
  bool is_sampled = false;
  bool has_stacks = false;
  std::size_t running = 0;      ///< How many of its processes are still being written.
  std::int64_t held_bytes = 0;  ///< Their device memory.
  std::uint64_t lost_records = 0;
  bool has_dropped = false;
  trace::DroppedTotals dropped;
};

}  // namespace kernlap::timeline
