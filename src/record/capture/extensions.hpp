#pragma once

#include "record/capture/entry_points.hpp"

namespace kernlap::capture {

/// Calls through an extension function's address bypass every dispatch table. This returns a hook to hand out in place
/// of `address` where we have one. Otherwise it returns `address`, and notes if work may go unseen through it.
void* wrap_extension(const Dispatch& next, const char* name, void* address);

}  // namespace kernlap::capture
