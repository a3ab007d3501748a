#pragma once

#include <exception>

namespace kernlap::capture {

/// Runs our own bookkeeping, which gives up if memory runs out: nothing of ours may be thrown into the program.
template <class Action>
[[gnu::always_inline]] inline void guarded(Action action) {
  try {
    action();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace kernlap::capture
