// What to change in a kernel, the most promising first.
#pragma once

#include "replay/study/study.hpp"

namespace kernlap::replay {

struct Advice {
  std::string kind;
  std::string text;
  std::string file = {};  ///< These two are empty and 0 if it is about no line.
  std::uint64_t line = 0;
};

std::vector<Advice> advice_for(const Study& study);

/// A rough estimate of the time that a line takes, in no unit. It only ranks.
double cost_of(const Study& study, const LineCounts& line);

}  // namespace kernlap::replay
