#pragma once

#include <atomic>

namespace kernlap::capture {

/// Goes up by one in the child of each fork.
inline unsigned fork_generation = 0;

/// The process's one T, made on first use and never destroyed. The child of a fork gets a new one, because its
/// parent's may be locked or half updated, and describes another trace file.
template <class T>
T& process_local() {
  struct Instance {
    unsigned generation = fork_generation;
    Instance* inherited = nullptr;  // Stays reachable, for leak checkers.
    T value;
  };
  static constinit std::atomic<Instance*> current{nullptr};
  Instance* seen = current.load(std::memory_order_acquire);
  if (seen != nullptr && seen->generation == fork_generation) [[likely]] {
    return seen->value;
  }
  auto* fresh = new Instance{.inherited = seen};
  if (current.compare_exchange_strong(seen, fresh)) return fresh->value;
  delete fresh;
  return seen->value;
}

}  // namespace kernlap::capture
