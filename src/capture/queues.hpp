// Describes the program's queues and their devices in the trace.
#pragma once

#include <memory>

#include "capture/collector.hpp"

namespace kernlap::capture {

/// Gives a valid queue a new id, and records it. Call it when the queue is created or its properties change.
std::shared_ptr<Watch> describe_queue(const Dispatch& next, cl_command_queue queue);

/// The watch of a queue, which must be valid. One that is new to us is described first.
std::shared_ptr<Watch> watch_of(const Dispatch& next, cl_command_queue queue);

/// The id of any handle; 0 if it is not a queue that we know.
trace::Id queue_id(cl_command_queue queue);

}  // namespace kernlap::capture
