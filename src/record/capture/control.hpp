// What the trace file gets: the window of time that is recorded, and which commands are timed.
//
// The window is a pair of host times that each record's own time is compared with, so a delay or a duration needs no
// thread or timer, and all the records of one call share a fate.
#pragma once

#include <atomic>
#include <limits>

#include "base/clock.hpp"
#include "record/capture/library_interface.hpp"
#include "trace/destination.hpp"
#include "trace/records.hpp"

namespace kernlap::capture {

inline constexpr Nanoseconds kEndOfTime = std::numeric_limits<Nanoseconds>::max();
/// The trace file's share of kernlap_capture_demand. Instruments count below it.
inline constexpr int kTraceDemand = 1 << 30;

inline constinit std::atomic<Nanoseconds> window_since{0};
inline constinit std::atomic<Nanoseconds> window_until{0};
inline constinit std::atomic<std::uint64_t> sample_one_in{1};
inline constinit std::atomic<bool> reads_submit{true};

/// The records that a pause leaves out. The rest define things that later records may refer to.
template <trace::Kind K>
inline constexpr bool kIsActivity =
    K == trace::Kind::entered || K == trace::Kind::call || K == trace::Kind::untimed_call || K == trace::Kind::waits ||
    K == trace::Kind::command || K == trace::Kind::collection || K == trace::Kind::span ||
    K == trace::Kind::range_start || K == trace::Kind::task || K == trace::Kind::member;

inline bool is_in_window(Nanoseconds time) {
  return time < window_until.load(std::memory_order_acquire) && time >= window_since.load(std::memory_order_relaxed);
}

inline bool has_instruments() {
  return std::atomic_ref(kernlap_capture_demand).load(std::memory_order_relaxed) % kTraceDemand != 0;
}

inline bool is_sampling() { return sample_one_in.load(std::memory_order_relaxed) > 1; }

/// Draws the lot for one command or call. Draws are independent, so they cannot fall in step with the program's period.
inline bool draw_sample(std::uint64_t& state) {
  // SplitMix64, seeded anew for each thread.
  if (state == 0) state = static_cast<std::uint64_t>(host_now()) ^ reinterpret_cast<std::uintptr_t>(&state);
  std::uint64_t bits = state += 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return (bits >> 32) * sample_one_in.load(std::memory_order_relaxed) >> 32 == 0;
}

/// Takes the settings from the environment. Call it once, if there is a trace to write.
void start_control(const trace::Destination& destination);

/// See trace::kControlName.
inline constinit std::atomic<std::uint64_t> last_request{0};
inline constinit std::atomic<const std::atomic<std::uint64_t>*> requests{&last_request};
void obey_request(std::uint64_t request) noexcept;

/// Does what `kernlap pause` or `kernlap resume` has asked for since the last call.
inline void follow_requests() {
  const std::uint64_t request = requests.load(std::memory_order_acquire)->load(std::memory_order_relaxed);
  if (request != last_request.load(std::memory_order_relaxed)) [[unlikely]]
    obey_request(request);
}

/// Once the window has closed by `now`, lets calls pass by without reading the clock.
void rest_if_over(Nanoseconds now);

}  // namespace kernlap::capture
