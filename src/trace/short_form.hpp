// A loop writes nearly the same records again and again. Within a chunk, those have short forms, which say only what
// differs from an earlier record, their pattern. See docs/trace-format.md.
#pragma once

#include "trace/records.hpp"

namespace kernlap::trace {

/// Each record of these kinds that is written in full is the chunk's next pattern.
constexpr bool is_pattern(Kind kind) {
  return kind == Kind::entered || kind == Kind::call || kind == Kind::command || kind == Kind::span ||
         kind == Kind::untimed_call;
}
constexpr bool pattern_has_duration(Kind kind) { return kind != Kind::entered && kind != Kind::untimed_call; }

// The first byte of a short record.
inline constexpr unsigned kNearPattern = 0x80;  ///< Plus the pattern's number.
inline constexpr unsigned kFarPattern = 0xc0;   ///< Plus the high byte of how far it is beyond those. The low follows.
inline constexpr unsigned kAnyCompletion = 0xfe;
inline constexpr unsigned kNextCompletion = 0xff;  ///< Of the next id, at the same time, with the same stamps present.

inline constexpr std::size_t kNearPatterns = kFarPattern - kNearPattern;
inline constexpr std::size_t kMostPatterns = kNearPatterns + std::size_t{kAnyCompletion - kFarPattern} * 256;

/// What the next short record is a difference from. Only short records change it.
struct ShortFormState {
  Id command = 0;
  Id completion = 0;
  Unsigned present = 0;
  std::array<Unsigned, kStampCount> stamps{};

  /// The stamps up to START are compared with the last command's, and the others with the one before them.
  Unsigned basis_of(std::size_t stamp) const { return stamps[stamp <= kStart ? stamp : stamp - 1]; }
};

}  // namespace kernlap::trace
