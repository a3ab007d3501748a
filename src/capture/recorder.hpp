// Where records go: the process's trace file, through a writer for each thread, and any listeners.
#pragma once

#include <exception>
#include <utility>

#include "capture/library_interface.hpp"
#include "capture/listeners.hpp"
#include "capture/process_local.hpp"
#include "trace/writer.hpp"

namespace kernlap::capture {

struct ThreadState {
  trace::Writer* writer;
  unsigned hook_depth;  ///< How many hooks are on this thread's stack.
  bool muted;
};
inline constinit thread_local ThreadState this_thread{};

struct InsideHook {
  InsideHook() { ++this_thread.hook_depth; }
  InsideHook(const InsideHook&) = delete;
  InsideHook& operator=(const InsideHook&) = delete;
  ~InsideHook() { --this_thread.hook_depth; }
};

/// Reads the environment, once, to learn whether there is a trace to write.
void start_recorder();

/// Gives the calling thread a writer, creating the file if need be. Null if there is no trace, or no memory.
trace::Writer* acquire_writer() noexcept;

/// Runs our own bookkeeping, which gives up if memory runs out: nothing of ours may be thrown into the program.
template <class Action>
void guarded(Action action) {
  try {
    action();
  } catch (const std::exception&) {
    return;
  }
}

template <class Record>
void emit(Nanoseconds time, const Record& record) noexcept {
  trace::Writer* writer = this_thread.writer != nullptr ? this_thread.writer : acquire_writer();
  if (writer != nullptr) writer->write(time, record);
  if constexpr (kIsDefinition<Record::kKind>) {
    guarded([&] { keep_definition(encoded(time, record)); });
  } else if constexpr (kIsForListeners<Record::kKind>) {
    if (listener_count > 0) guarded([&] { tell_listeners(encoded(time, record)); });
  }
}

}  // namespace kernlap::capture
