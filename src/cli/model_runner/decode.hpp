#pragma once

#include "cli/model_runner/measure.hpp"

namespace kernlap::model {

/// For --decode: a prompt, and then greedy tokens. Gives the facts of the first pass.
Facts decode(Pass& pass, const Device& device);

}  // namespace kernlap::model
