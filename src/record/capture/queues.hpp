// Describes the program's queues and their devices in the trace.
#pragma once

#include "record/capture/collector.hpp"

namespace kernlap::capture {

/// Gives a queue that has just been created its id, and records it.
void describe_new_queue(const Dispatch& next, cl_command_queue queue);

/// The same for a valid queue that other threads may be using, such as one whose properties have changed.
Watch& describe_queue(const Dispatch& next, cl_command_queue queue);

/// The watch of a queue, which must be valid, and which it lasts as long as. One that is new to us is described first.
Watch& watch_of(const Passage& call, cl_command_queue queue);

/// Its uncollected commands are still collected.
void forget_queue(cl_command_queue queue);

/// Devices too.
void define_queues(Definitions& definitions);

/// The id of any handle; 0 if it is not a queue that we know.
trace::Id queue_id(cl_command_queue queue);

}  // namespace kernlap::capture
