// A wait for a semaphore depends on the command that signals it.
#pragma once

#include <span>

#include "record/capture/call.hpp"
#include "record/capture/handle_map.hpp"

namespace kernlap::capture {

struct SemaphoreState {
  trace::Id signal = 0;     ///< The command, until a wait has used it.
  bool is_awaited = false;  ///< A wait was enqueued first, and takes the next signal.
};
struct Semaphores : HandleMap<SemaphoreState> {};

inline void note_created(Semaphore* semaphore) { process_local<Semaphores>().set(semaphore, {}); }
inline void note_retained(Semaphore* semaphore) { process_local<Semaphores>().retain(semaphore); }
inline void note_released(Semaphore* semaphore) { process_local<Semaphores>().release(semaphore); }

inline void note_signals(std::span<Semaphore* const> semaphores, trace::Id command) {
  for (const Semaphore* semaphore : semaphores) {
    process_local<Semaphores>().update(semaphore,
                                       [&](SemaphoreState& state) { state = {state.is_awaited ? 0 : command}; });
  }
}

/// A signal that is not known yet is recorded as an unknown event.
inline void record_semaphore_waits(const Passage& call, std::span<Semaphore* const> semaphores) {
  for (const Semaphore* semaphore : semaphores) {
    trace::Id signal = 0;
    process_local<Semaphores>().update(semaphore, [&](SemaphoreState& state) {
      signal = state.signal;
      state = {.is_awaited = signal == 0};
    });
    emit(call.begin, trace::Waits{{&signal, 1}});
  }
}

}  // namespace kernlap::capture
