#pragma once

#include "replay/runner/builder.hpp"
#include "replay/runner/stage.hpp"

namespace kernlap::replay {

/// Does Task::inspect. The result's device must be filled in. What it found before a failure stays in the result.
void inspect(const Stage& stage, const Builder& builder, const Variant& variant, Result& result);

}  // namespace kernlap::replay
