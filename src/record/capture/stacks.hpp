// The call stacks of `kernlap run --stacks`.
#pragma once

#include <atomic>
#include <string>

#include "trace/records.hpp"

namespace kernlap::capture {

struct ThreadState;

inline constinit std::atomic<bool> records_stacks{false};

/// Takes the setting from the environment. Call it once, if there is a trace to write. Gives a warning, or nothing.
std::string start_stacks();

/// The id of the calling thread's stack, which is defined in the trace. 0 if there is none to be had.
trace::Id current_stack(ThreadState& thread) noexcept;

}  // namespace kernlap::capture
