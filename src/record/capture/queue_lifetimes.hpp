// Decides when a queue is forgotten. It lives on after the program's last release while it has events, and no driver
// says when it is gone. So it is kept until its address is reused, or many more queues have been released.
#pragma once

#include "record/capture/entry_points.hpp"

namespace kernlap::capture {

/// Call it before anything else is noted about a new queue.
void note_created(cl_command_queue queue);
void note_retained(cl_command_queue queue);
/// Call it before the driver's release. False if the program is known to have another reference.
bool note_released(cl_command_queue queue);

}  // namespace kernlap::capture
