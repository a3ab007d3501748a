#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// Gives products of a few rows their own kernel. If it `fuses`, that takes in the normalisation before it, and a
/// gate's product beside it. It comes after fuse_elementwise, and asks `has_units` only if there is something to do.
///
/// `is_reversed` treats few rows as many and many as few, so that the programs of other plans are built. Gives whether
/// any such product's rows vary.
bool use_few_rows(Resolved& stage, bool fuses, bool is_reversed, const std::function<bool()>& has_units);

}  // namespace kernlap::passes
