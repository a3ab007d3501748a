#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// Gives float16 convolutions their images with the channels last, and keeps that layout through the layers between
/// them that can take it. A tensor is transposed where the layouts meet. `has_units` is called only if there is such a
/// convolution, and says whether matrix units would run it.
void put_channels_last(Resolved& stage, const std::function<bool()>& has_units);

}  // namespace kernlap::passes
