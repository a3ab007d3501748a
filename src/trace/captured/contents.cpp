#include "trace/captured/contents.hpp"

#define XXH_INLINE_ALL
#ifndef NDEBUG
#define XXH_NO_INLINE_HINTS 1  // g++ cannot follow them at -Og.
#endif
#include <xxhash.h>

#include <cinttypes>
#include <cstdio>

namespace kernlap::captured {

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }

Digest::~Digest() = default;

void Digest::add(std::string_view bytes) { XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size()); }

std::string Digest::text() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  std::string text(kDigestLength, '0');
  std::snprintf(text.data(), text.size() + 1, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return text;
}

std::string digest_of(std::string_view bytes) {
  Digest digest;
  digest.add(bytes);
  return digest.text();
}

}  // namespace kernlap::captured
