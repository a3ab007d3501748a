#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace kernlap::unwind {

/// Folds `value` into a hash. The result is never 0.
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  const auto product = static_cast<__uint128_t>(hash ^ value ^ 0xa076'1d64'78bd'642f) * 0x9e37'79b9'7f4a'7c15;
  return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) | 1;
}

/// A hash table for keys that are not 0. It is asked for each frame of each stack, and std::unordered_map would take
/// most of the time that a stack may.
template <class Value>
class KeyTable {
 public:
  /// A new key gets Value(). The reference lasts until the next call.
  Value& operator[](std::uint64_t key) {
    auto* slot = &slot_for(key);
    if (slot->first == key) [[likely]]
      return slot->second;
    if (2 * ++used_ > slots_.size()) {
      for (const auto& old : std::exchange(slots_, Slots(2 * slots_.size()))) {
        if (old.first != 0) slot_for(old.first) = old;
      }
      slot = &slot_for(key);
    }
    slot->first = key;
    return slot->second;
  }

 private:
  using Slots = std::vector<std::pair<std::uint64_t, Value>>;

  auto& slot_for(std::uint64_t key) {
    for (std::size_t position = key * 0x9e37'79b9'7f4a'7c15 >> 32;; ++position) {
      auto& slot = slots_[position & (slots_.size() - 1)];
      if (slot.first == key || slot.first == 0) return slot;
    }
  }

  Slots slots_ = Slots(16);
  std::size_t used_ = 0;
};

}  // namespace kernlap::unwind
