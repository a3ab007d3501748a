// XXH32 and XXH64, from their specification. They are written out here so that the recorder builds with no library.
#include <cstring>

#include "trace/layout.hpp"

namespace kernlap::trace {
namespace {

template <class Word>
struct Variant;
template <>
struct Variant<std::uint32_t> {
  static constexpr std::array<std::uint32_t, 5> kPrimes{0x9e37'79b1, 0x85eb'ca77, 0xc2b2'ae3d, 0x27d4'eb2f,
                                                        0x1656'67b1};
  static constexpr int kRotation = 13;
};
template <>
struct Variant<std::uint64_t> {
  static constexpr std::array<std::uint64_t, 5> kPrimes{0x9e37'79b1'85eb'ca87, 0xc2b2'ae3d'27d4'eb4f,
                                                        0x1656'67b1'9e37'79f9, 0x85eb'ca77'c2b2'ae63,
                                                        0x27d4'eb2f'1656'67c5};
  static constexpr int kRotation = 31;
};

/// Reads a word from the front of `bytes`, and removes it.
template <class Word>
Word take(std::string_view& bytes) {
  Word word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  bytes.remove_prefix(sizeof word);
  return word;
}

template <class Word>
Word absorb(Word lane, Word input) {
  constexpr auto kPrimes = Variant<Word>::kPrimes;
  return std::rotl<Word>(lane + input * kPrimes[1], Variant<Word>::kRotation) * kPrimes[0];
}

/// Takes four words at a time, while there are four.
template <class Word>
Word hash_stripes(std::string_view& bytes, Word seed) {
  constexpr auto kPrimes = Variant<Word>::kPrimes;
  if (bytes.size() < 4 * sizeof(Word)) return seed + kPrimes[4];
  Word first = seed + kPrimes[0] + kPrimes[1];
  Word second = seed + kPrimes[1];
  Word third = seed;
  Word fourth = seed - kPrimes[0];
  while (bytes.size() >= 4 * sizeof(Word)) {
    first = absorb(first, take<Word>(bytes));
    second = absorb(second, take<Word>(bytes));
    third = absorb(third, take<Word>(bytes));
    fourth = absorb(fourth, take<Word>(bytes));
    asm("" : "+r"(first));  // Or the compiler puts the lanes in one vector, which is slower.
  }
  Word hash = std::rotl(first, 1) + std::rotl(second, 7) + std::rotl(third, 12) + std::rotl(fourth, 18);
  if constexpr (sizeof(Word) == 8) {
    for (const Word lane : {first, second, third, fourth})
      hash = (hash ^ absorb<Word>(0, lane)) * kPrimes[0] + kPrimes[3];
  }
  return hash;
}

std::uint32_t hash_32(std::string_view bytes, std::uint32_t seed) {
  constexpr auto kPrimes = Variant<std::uint32_t>::kPrimes;
  auto hash = static_cast<std::uint32_t>(bytes.size());
  hash += hash_stripes(bytes, seed);
  while (bytes.size() >= 4) hash = std::rotl(hash + take<std::uint32_t>(bytes) * kPrimes[2], 17) * kPrimes[3];
  while (!bytes.empty()) hash = std::rotl(hash + take<std::uint8_t>(bytes) * kPrimes[4], 11) * kPrimes[0];
  hash = (hash ^ hash >> 15) * kPrimes[1];
  hash = (hash ^ hash >> 13) * kPrimes[2];
  return hash ^ hash >> 16;
}

}  // namespace

std::uint64_t seal_of(std::span<const std::byte> records, std::uint32_t index) {
  const std::uint64_t checksum = hash_32({reinterpret_cast<const char*>(records.data()), records.size()}, index);
  return checksum << 32 | records.size();
}

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  constexpr auto kPrimes = Variant<std::uint64_t>::kPrimes;
  std::uint64_t hash = bytes.size();
  hash += hash_stripes(bytes, seed);
  while (bytes.size() >= 8)
    hash = std::rotl(hash ^ absorb<std::uint64_t>(0, take<std::uint64_t>(bytes)), 27) * kPrimes[0] + kPrimes[3];
  if (bytes.size() >= 4) hash = std::rotl(hash ^ take<std::uint32_t>(bytes) * kPrimes[0], 23) * kPrimes[1] + kPrimes[2];
  while (!bytes.empty()) hash = std::rotl(hash ^ take<std::uint8_t>(bytes) * kPrimes[4], 11) * kPrimes[0];
  hash = (hash ^ hash >> 33) * kPrimes[1];
  hash = (hash ^ hash >> 29) * kPrimes[2];
  return hash ^ hash >> 32;
}

}  // namespace kernlap::trace
