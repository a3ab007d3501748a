// What the trace file gets: the window of time that is recorded, and which commands are timed.
//
// The window is a pair of host times that each record's own time is compared with, so a delay or a duration needs no
// thread or timer, and all the records of one call share a fate.
#pragma once

#include <atomic>
#include <limits>

#include "base/clock.hpp"
#include "record/capture/library_interface.hpp"
#include "trace/records.hpp"

namespace kernlap::capture {

inline constexpr Nanoseconds kEndOfTime = std::numeric_limits<Nanoseconds>::max();
/// The trace file's share of kernlap_capture_demand. Instruments count below it.
inline constexpr int kTraceDemand = 1 << 30;

inline constinit std::atomic<Nanoseconds> window_since{0};
inline constinit std::atomic<Nanoseconds> window_until{0};
inline constinit std::atomic<std::uint64_t> sample_one_in{1};

/// The records that a pause leaves out. The rest define things that later records may refer to.
template <trace::Kind K>
inline constexpr bool kIsActivity =
    K == trace::Kind::entered || K == trace::Kind::call || K == trace::Kind::waits || K == trace::Kind::command ||
    K == trace::Kind::collection || K == trace::Kind::span || K == trace::Kind::range_start || K == trace::Kind::task;

inline bool is_in_window(Nanoseconds time) {
  return time < window_until.load(std::memory_order_acquire) && time >= window_since.load(std::memory_order_relaxed);
}

inline bool has_instruments() {
  return std::atomic_ref(kernlap_capture_demand).load(std::memory_order_relaxed) % kTraceDemand != 0;
}

inline bool is_sampling() { return sample_one_in.load(std::memory_order_relaxed) > 1; }

/// Draws the lot for one command. Draws are independent, so they cannot fall in step with the program's period.
bool draw_sample(std::uint64_t& state);

/// Takes the settings from the environment. Call it once, if there is a trace to write.
void start_control();

/// Once the window has closed by `now`, lets calls pass by without reading the clock.
void rest_if_over(Nanoseconds now);

}  // namespace kernlap::capture
