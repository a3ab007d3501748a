// Device time and idle time by call stack, as flame graphs show them.
#pragma once

#include "analyse/account/survey.hpp"

namespace kernlap::analysis {

struct Flames {
  struct Times {
    Nanoseconds device = 0;
    Nanoseconds idle = 0;
  };
  /// Among them are some with only a `function`: a program's title, a command, or why the device was idle.
  std::vector<timeline::Frame> frames;
  /// Each path runs from a program's title inwards. A command is under the stack that enqueued it.
  std::map<std::vector<timeline::Index>, Times> paths;
};

/// A sampled trace has estimates for device time, and no idle time.
std::unique_ptr<Gatherer<Flames>> flame_gatherer();

}  // namespace kernlap::analysis
