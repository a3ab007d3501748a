// A stopwatch for code in which reading the host's clock twice would be most of the cost.
#pragma once

#include "base/clock.hpp"

namespace kernlap {

/// Set at start-up if the kernel itself keeps time by the processor's counter, and so vouches for it.
extern const bool kTicksAreCycles;

inline std::int64_t ticks_now() {
#ifdef __x86_64__
  if (kTicksAreCycles) return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#endif
  return host_now();
}

/// The length of a number of ticks that have passed since start-up, to within about one reading of the host's clock.
Nanoseconds ticks_to_nanoseconds(std::int64_t ticks);

}  // namespace kernlap
