#include <gtest/gtest.h>

#include <random>

#define XXH_INLINE_ALL
#define XXH_NO_INLINE_HINTS 1
#include <xxhash.h>

#include "trace/layout.hpp"

namespace kernlap::trace {

TEST(Checksums, AreThoseOfXxHashForEveryLength) {
  std::mt19937_64 random(1);
  for (std::string bytes; bytes.size() < 300; bytes += static_cast<char>(random())) {
    const std::uint64_t seed = random();
    const auto index = static_cast<std::uint32_t>(seed);
    EXPECT_EQ(stable_hash(bytes, seed), XXH64(bytes.data(), bytes.size(), seed));
    EXPECT_EQ(seal_of(std::as_bytes(std::span(bytes)), index) >> 32, XXH32(bytes.data(), bytes.size(), index));
  }
}

}  // namespace kernlap::trace
