#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// Makes one op of each normalisation, GELU, rotary embedding and attention that an exporter has spelled out. It gets
/// the row of the pattern's last node, and the others are fused into that.
void replace_patterns(Resolved& stage);

}  // namespace kernlap::passes
