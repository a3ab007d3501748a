#pragma once

#include "analyse/account/run.hpp"

namespace kernlap::analysis {

enum class Subject : std::uint8_t { kernel, layer, transfer, api, task, queue, build, memory, process, site, gap };

/// What to show apart, besides names. Each applies where it means something.
struct Split {
  bool process = false;
  bool device = false;
  bool size = false;     ///< A kernel's global and local size, or a transfer's bytes.
  bool options = false;  ///< A kernel's source and build options.
  bool phase = false;    ///< Commands of the warm-up and of the steady state.
  bool site = false;     ///< Commands, by where they were enqueued.
};

/// Throws Error if it needs stacks, and the trace has none.
Report report(const Run& run, Subject subject, const Split& split = {});

}  // namespace kernlap::analysis
