#define XXH_INLINE_ALL
#include <xxhash.h>

#include "trace/layout.hpp"

namespace kernlap::trace {

std::uint64_t seal_of(std::span<const std::byte> records, std::uint32_t index) {
  return std::uint64_t{XXH32(records.data(), records.size(), index)} << 32 | records.size();
}

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

}  // namespace kernlap::trace
