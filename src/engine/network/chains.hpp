// Which of a network's launches run as chains, and what those are given. See units/chain.hpp.
#pragma once

#include "engine/network/recipe.hpp"
#include "engine/units/chain.hpp"

namespace kernlap::network {

/// Links the programs that the recipe's small launches need, and adds them to the target. That takes seconds, so later
/// plans make do with these. It links none during a recording, which would not use them. Gives a warning, or nothing.
std::string prepare_chains(const Recipe& recipe, Target& target);

/// One launch that stands for several.
struct Chain {
  std::size_t length = 0;
  Recipe::Launch launch = {};  ///< Its `program` means nothing.
  Program program = {};
};

/// For as many of the first `launches` as it can take, unless those are too few. It has counters of its own, so it is
/// for one executor.
std::optional<Chain> chain_of(std::span<const Recipe::Launch* const> launches, const Recipe& recipe,
                              const Target& target);

}  // namespace kernlap::network
