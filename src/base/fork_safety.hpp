// What the library needs in order to go on working in the child of a fork, where all other threads have vanished.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>
#include <mutex>

namespace kernlap::fork_safety {
namespace detail {

struct alignas(64) Stripe {
  std::mutex mutex;
};

/// Enough for threads to meet seldom, and fewer than the 64 locks that ThreadSanitizer lets one thread hold.
inline constexpr unsigned kStripeBits = 5;
inline constinit std::array<Stripe, 1U << kStripeBits> stripes;
inline constinit unsigned forks = 0;

inline void lock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.lock();
}

inline void unlock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.unlock();
}

inline const int kRegistered = pthread_atfork(lock_all, unlock_all, [] {
  ++forks;
  unlock_all();
});

}  // namespace detail

/// Goes up by one in the child of each fork. A count of threads that was taken in another generation is void.
inline unsigned generation() { return detail::forks; }

/// The mutex for the object at an address. A fork waits until it is free, so the child finds the object unlocked and
/// whole. Objects share these mutexes: while holding one, never take another, call the driver or run a user's code.
inline std::mutex& mutex_for(const void* object) {
  constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;  // Fibonacci hashing.
  return detail::stripes[reinterpret_cast<std::uintptr_t>(object) * kGoldenRatio >> (64 - detail::kStripeBits)].mutex;
}

}  // namespace kernlap::fork_safety
