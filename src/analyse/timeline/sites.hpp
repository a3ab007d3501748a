// Which frame of a stack a user means by "where".
#pragma once

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

struct SiteRule {
  /// A frame whose file, module or function holds one of these is, or is not, the user's own. The first list wins.
  std::vector<std::string> own_code = {};
  std::vector<std::string> library_code = {};
  int steps_up = 0;  ///< From the frame that is found, towards its callers. It may be negative.
};

/// Sets each stack's site: its innermost frame in the user's own code, or failing that, the most telling one.
void choose_sites(Process& process, const SiteRule& rule);

/// Whether a module is CPython itself.
bool is_interpreter(std::string_view module);

}  // namespace kernlap::timeline
