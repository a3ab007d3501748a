#pragma once

#include <cstdint>
#include <ctime>

namespace kernlap {

using Nanoseconds = std::int64_t;

inline Nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * Nanoseconds{1'000'000'000} + time.tv_nsec;
}

/// The clock of every host time in a trace. NTP neither steps nor slews it, so it keeps a steady rate against a
/// device's clock, and all processes of one machine share it.
inline Nanoseconds host_now() { return read_clock(CLOCK_MONOTONIC_RAW); }

}  // namespace kernlap
