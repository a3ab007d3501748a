// Finds the loop in a sequence of tokens. Real loops are not exact: a step may add work every fourth time, or hold an
// inner loop of varying length. So this looks for an anchor, something that happens once in each pass, and not for a
// period.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kernlap::analysis {

/// Small numbers that are the same for like commands.
using Token = std::uint32_t;
/// The host waited for the device.
inline constexpr Token kWaitToken = 0;

struct Pass {
  std::size_t begin = 0;  ///< Positions in the sequence.
  std::size_t end = 0;
  bool is_regular = false;  ///< It has what most passes have, and nothing that the middle of the run lacks.
};

/// The passes of the shortest loop that has most kinds of token in nearly every pass, and a wait if the host waits
/// again and again. Empty if there is no such loop.
std::vector<Pass> find_passes(std::span<const Token> tokens);

}  // namespace kernlap::analysis
