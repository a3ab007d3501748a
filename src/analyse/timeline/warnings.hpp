#pragma once

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

/// Appends what a reader of the figures must know: what has no times and why, what went unseen, how processes ended.
void add_warnings(Timeline& timeline);

}  // namespace kernlap::timeline
