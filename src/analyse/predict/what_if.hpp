#pragma once

#include "analyse/predict/replay.hpp"

namespace kernlap::analysis {

/// What if a kernel, a transfer, a layer or a cause took `factor` times as long?
struct WhatIf {
  std::string name;
  double factor = 1;
};

/// The names of commands and layers, each with whether any of its commands has a time.
using CommandNames = std::map<std::string, bool, std::less<>>;
CommandNames names_in(const Run& run);

/// Throws Error, naming what there is, for a name that the run does not have or that cannot be replayed.
void check_what_ifs(const CommandNames& names, std::span<const WhatIf> what_ifs);

/// All of them at once, within the selection. It refers to `account`.
Change change_for(const CommandNames& names, const Account& account, std::span<const WhatIf> what_ifs);

}  // namespace kernlap::analysis
