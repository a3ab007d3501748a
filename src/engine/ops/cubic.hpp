#pragma once

namespace kernlap::ops {

/// Keys's cubic, whose slope at a distance of 1 is `slope`.
inline double cubic_weight(double distance, double slope) {
  if (distance <= 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return distance < 2 ? slope * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

}  // namespace kernlap::ops
