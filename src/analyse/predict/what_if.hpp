#pragma once

#include "analyse/predict/replay.hpp"

namespace kernlap::analysis {

/// What if a kernel, a transfer, a layer or a cause took `factor` times as long?
struct WhatIf {
  std::string name;
  double factor = 1;
};

/// Throws Error, naming what there is, for a name that the run does not have or that cannot be replayed.
void check_what_ifs(const Run& run, std::span<const WhatIf> what_ifs);

/// All of them at once, within the selection. It refers to `account`.
Change change_for(const Run& run, const Account& account, std::span<const WhatIf> what_ifs);

}  // namespace kernlap::analysis
