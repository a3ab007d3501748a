#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace kernlap {

/// Those that this process may run on.
inline std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<std::size_t>(CPU_COUNT(&cores)) : 1;
}

/// Calls `work` for each number below `count`, begun in order, on at most `threads` threads, of which this is one.
/// After an exception it begins no more, and throws that.
inline void for_each_on(std::size_t threads, std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  const auto take_turns = [&] {
    try {
      for (std::size_t number = next++; number < count; number = next++) work(number);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(threads, count)) helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace kernlap
