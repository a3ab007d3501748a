// Scopes and tasks: their names, the facts about them, and their records.
#pragma once

#include "record/capture/listeners.hpp"
#include "trace/records.hpp"

namespace kernlap::capture {

/// The label of the calling thread's scope; 0 outside any.
trace::Id current_scope();

void define_labels(Definitions& definitions);

}  // namespace kernlap::capture
