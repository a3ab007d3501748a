// Runs as much of a launch under Oclgrind as time allows.
#pragma once

#include <functional>

#include "replay/runner/builder.hpp"
#include "replay/runner/stage.hpp"

namespace kernlap::replay {

/// Does Task::count or Task::check. If time runs out inside a launch, it fills in what it has, and calls `give_up`,
/// which must end the process.
void simulate(const Stage& stage, const Builder& builder, const Variant& variant, Task task, Result& result,
              const std::function<void()>& give_up);

}  // namespace kernlap::replay
