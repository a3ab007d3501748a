// Editing the text that NVIDIA's driver gives as a program's binary.
#pragma once

#include <string>

#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {

inline constexpr std::string_view kHopperTarget = ".target sm_90a";

/// Throws Error if `part` is not there.
inline std::size_t place_of(std::string_view ptx, std::string_view part, std::size_t from = 0) {
  require(ptx.find(part, from) != std::string::npos, "the driver's binary is not PTX with '{}'", part);
  return ptx.find(part, from);
}

inline void replace_each(std::string& ptx, std::string_view old, std::string_view fresh) {
  for (std::size_t at = ptx.find(old); at != std::string::npos; at = ptx.find(old, at + fresh.size()))
    ptx.replace(at, old.size(), fresh);
}

/// Allows Hopper's own instructions, in text that was compiled for sm_90.
inline void target_hopper(std::string& ptx) {
  const std::string_view compiled = kHopperTarget.substr(0, kHopperTarget.size() - 1);
  ptx.replace(place_of(ptx, compiled), compiled.size(), kHopperTarget);
}

}  // namespace kernlap::ops
