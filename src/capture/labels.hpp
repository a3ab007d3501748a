// Scopes and tasks: their names, the facts about them, and their records.
#pragma once

#include <functional>

#include "trace/records.hpp"

namespace kernlap::capture {

/// The label of the calling thread's scope; 0 outside any.
trace::Id current_scope();

/// With the latest value of each.
void for_each_label_fact(const std::function<void(const trace::LabelFact&)>& visit);

}  // namespace kernlap::capture
