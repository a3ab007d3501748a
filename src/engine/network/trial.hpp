#pragma once

#include "engine/network/executor.hpp"

namespace kernlap::network {

/// On a new lane, which has the queues that it can use.
std::unique_ptr<Executor> executor_with(std::size_t most_queues, const Compiled& compiled, const Target& target);

/// With one queue, unless more are measured to be faster. Only a GPU's networks of plain launches are tried: one kernel
/// fills a CPU device, and other implementations may not expect to be run on made-up inputs.
std::unique_ptr<Executor> fastest_executor(const Compiled& compiled, const Target& target);

/// Chains only help where the host is what holds a run up. For the first plan, before any other exists.
void drop_chains_if_slower(const Compiled& compiled, Target& target);

}  // namespace kernlap::network
