#pragma once

#include "engine/terms/term.hpp"

namespace kernlap::ops {

/// Joins them along a new axis.
inline Term stack(Terms parts, std::int64_t axis) {
  for (Term& part : parts) part = part.unsqueeze(axis);
  return concat(parts, axis);
}

}  // namespace kernlap::ops
