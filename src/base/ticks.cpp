#include "base/ticks.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

namespace kernlap {
namespace {

bool kernel_uses_cycles() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc" && secure_getenv("KERNLAP_NO_TSC") == nullptr;
}

struct Reading {
  std::int64_t ticks = 0;
  Nanoseconds time = 0;
};

/// The closest of a few tries, in case the thread is interrupted between the two clocks.
Reading read_both() {
  Reading best;
  for (std::int64_t narrowest = INT64_MAX, tries = 0; tries < 4; ++tries) {
    const std::int64_t before = ticks_now();
    const Nanoseconds time = host_now();
    const std::int64_t width = ticks_now() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    best = {before + width / 2, time};
  }
  return best;
}

}  // namespace

const bool kTicksAreCycles = kernel_uses_cycles();

namespace {
const Reading kStart = read_both();
}

Nanoseconds ticks_to_nanoseconds(std::int64_t ticks) {
  if (!kTicksAreCycles) return ticks;
  const Reading now = read_both();
  return std::llround(static_cast<double>(ticks) * static_cast<double>(now.time - kStart.time) /
                      static_cast<double>(now.ticks - kStart.ticks));
}

}  // namespace kernlap
