// The tests find each line by the comment at its end.
#pragma once

#include "session.hpp"

namespace kernlap::scenario {

Scenarios host_work_scenarios();
Scenarios odd_stack_scenarios();

}  // namespace kernlap::scenario
