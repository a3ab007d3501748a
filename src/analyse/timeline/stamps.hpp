// Decides which device stamps can be true, and moves those onto the host's clock.
#pragma once

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

/// Gives `command` its outcome and, if they pass the checks that need no other command, the driver's raw stamps.
void apply_completion(Command& command, Nanoseconds time, const trace::Completion& completion);

/// Fits each device's clock, and replaces raw stamps with host times. Call it once, when the process is whole.
void align_clocks(Process& process);

/// Once the clocks are aligned, moves the start of each of these commands to the end of all that it waited for.
void start_after_waits(Process& process, std::span<const Index> commands);

/// A command that sampling passed over has no event of ours. It was over when a wait for it, or for its queue,
/// returned.
void end_unsampled_at_waits(Process& process);

}  // namespace kernlap::timeline
