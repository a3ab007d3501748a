// The fake device. It does no work: once nothing blocks a command, its start and end are worked out, and it is done
// when the host's clock passes its end. So durations are exact, however slow the machine is.
//
// Every function needs the driver's lock. Those that are given it may drop it, to run callbacks or to sleep.
#pragma once

#include <functional>

#include "objects.hpp"

namespace kernlap::fake {

using Lock = std::unique_lock<std::mutex>;

/// Puts a new command on its queue. The schedule holds a reference until it is done.
void submit(cl_event command, std::span<const cl_event> waits);

void flush(cl_command_queue queue);

void set_user_event(cl_event event, cl_int status);

void add_callback(Lock& lock, cl_event event, const Callback& callback);

/// Finishes the commands whose time has come, and runs their callbacks.
void advance(Lock& lock);

void wait_until(Lock& lock, const std::function<bool()>& condition);

}  // namespace kernlap::fake
