#pragma once

#include "analyse/explain/stakes.hpp"
#include "analyse/table/table.hpp"

namespace kernlap::analysis {

struct Finding {
  std::string kind;
  std::string title;
  std::optional<Nanoseconds> at_stake;  ///< Empty for one that costs memory rather than time.
  std::string evidence;
  std::string advice;
};

/// Those that matter: a tenth of the whole, and a millisecond.
std::vector<Finding> findings_from(const Stakes& stakes);

/// Objects that a process kept making in its loop, and never released.
std::optional<Finding> find_leaks(const timeline::Timeline& timeline, std::span<const Iterations> iterations);

/// From the time for which each rank kept its devices busy.
std::optional<Finding> find_rank_imbalance(const timeline::Timeline& timeline, std::span<const Nanoseconds> busy);

}  // namespace kernlap::analysis
