// Scopes and tasks: their names, the facts about them, and their records.
#pragma once

#include "trace/records.hpp"

namespace kernlap::capture {

/// The label of the calling thread's scope; 0 outside any.
trace::Id current_scope();

}  // namespace kernlap::capture
