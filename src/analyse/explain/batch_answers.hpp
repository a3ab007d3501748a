// What one batch says by itself. explain.cpp adds those up.
#pragma once

#include "analyse/explain/critical_path.hpp"
#include "analyse/explain/findings.hpp"
#include "analyse/predict/what_if.hpp"

namespace kernlap::analysis {

struct BatchAnswers {
  BatchAnswers(const Run& run, std::span<const WhatIf> what_ifs);

  /// For each of the run's processes.
  struct OfProcess {
    std::array<CauseTimes, kPhaseCount> times{};
    std::map<timeline::Index, DeviceTime> devices;  ///< Those whose work has times.
    Nanoseconds overhead = 0;                       ///< kernlap's own time, from the first enqueue to the last end.
  };
  std::vector<OfProcess> processes;

  std::vector<Finding> findings;
  Nanoseconds steady_work = 0;  ///< The sum of the steady state's commands' times.

  /// Of the process that ended last.
  std::deque<PathStep> path;
  std::size_t path_process = 0;

  CommandNames names;  ///< These two only with what-ifs.
  Nanoseconds saving = 0;
};

}  // namespace kernlap::analysis
