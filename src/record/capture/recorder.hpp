// Where records go: the process's trace file, through a writer for each thread, and any listeners.
#pragma once

#include <utility>

#include "record/capture/control.hpp"
#include "record/capture/excerpt.hpp"
#include "record/capture/guarded.hpp"
#include "record/capture/library_interface.hpp"
#include "record/capture/listeners.hpp"
#include "record/capture/process_local.hpp"
#include "record/unwind/memory.hpp"
#include "trace/call_folder.hpp"

namespace kernlap::capture {

class Watch;
struct KernelEntry;
struct StackRecorder;

/// Most threads enqueue on one queue again and again, and then need no lock to find its watch.
struct RecentQueue {
  const void* handle;
  std::uint64_t version;
  Watch* watch;
};

/// Likewise for a kernel, whose arguments are set one after another.
struct RecentKernel {
  const void* handle;
  std::uint64_t version;
  KernelEntry* entry;
};

struct ThreadWriter : trace::Writer {
  using Writer::Writer;
  trace::CallFolder questions;
  StackRecorder* stacks = nullptr;  ///< Like the writer, it is never destroyed.
};

struct ThreadStack {
  unwind::Region bounds;
  pid_t pid;
  bool is_walking;
  bool is_listed;  ///< For `kernlap run` to sample its Python frames.
};

struct ThreadState {
  ThreadWriter* writer;
  unsigned hook_depth;  ///< How many hooks are on this thread's stack.
  bool muted;
  bool waits_long;
  std::size_t collected_before_wait;
  std::uint64_t random;
  RecentQueue recent_queue;
  RecentKernel recent_kernel;
  ThreadStack stack;
};
inline constinit thread_local ThreadState this_thread{};

/// Finding a thread's variable from a library is a call into the dynamic linker, which the compiler repeats at every
/// use if it can see where the address came from.
[[gnu::noinline]] inline ThreadState& find_this_thread() { return this_thread; }

struct InsideHook {
  ThreadState& thread = find_this_thread();

  InsideHook() { ++thread.hook_depth; }
  InsideHook(const InsideHook&) = delete;
  InsideHook& operator=(const InsideHook&) = delete;
  ~InsideHook() { --thread.hook_depth; }
};

/// Reads the environment, once, to learn whether there is a trace to write.
void start_recorder();

/// Calls `take` with the record of a process whose trace begins at `start`. Its texts last only that long.
void describe_process(Nanoseconds start, const std::function<void(const trace::Process&)>& take);

/// These two are only for a process that has a trace to write.
const trace::Destination& trace_destination();
const trace::SizeLimit& trace_size_limit();

void count_held_bytes(std::int64_t change);

/// Gives the calling thread a writer, creating the file if need be. Null if there is no trace, or no memory.
ThreadWriter* acquire_writer() noexcept;

template <class Record>
[[gnu::noinline]] void emit_to_listeners(Nanoseconds time, const Record& record) noexcept {
  if (listener_count > 0) guarded([&] { tell_listeners(encoded(time, record)); });
}

/// Call it before forgetting a definition: instruments ask for those at their end.
template <class Record>
void emit_last_definition(const Record& record) noexcept {
  emit_to_listeners(0, record);
}

template <class Record>
void emit(Nanoseconds time, Record&& record, const ThreadState& thread = this_thread) noexcept {
  constexpr trace::Kind kKind = std::remove_reference_t<Record>::kKind;
  if (!kIsActivity<kKind> || is_in_window(time)) {
    trace::Writer* writer = thread.writer;
    if (writer == nullptr) writer = acquire_writer();
    if (writer != nullptr) writer->write(time, record);
  }
  if (kIsForListeners<kKind> && listener_count > 0) emit_to_listeners(time, record);
  if (kKind != trace::Kind::window && has_excerpt.load(std::memory_order_relaxed)) emit_to_excerpt(time, record);
}

/// Call it when no later record can refer to a definition.
template <class Record>
void emit_retirement(const Record& record) noexcept {
  emit(host_now(), trace::Retired{Record::kKind, record.id});
}

/// Whether sampling passes over a short call, which is then counted without a look at the clock. So it must be certain
/// to lie in the window.
inline bool goes_untimed(ThreadState& thread) {
  return is_sampling() && thread.writer != nullptr && window_until.load(std::memory_order_acquire) == kEndOfTime &&
         thread.writer->time() >= window_since.load(std::memory_order_relaxed) &&
         !has_excerpt.load(std::memory_order_relaxed) && !draw_sample(thread.random);
}

/// For a call that a program may make without end while it waits. See trace::CallFolder.
inline void emit_question(Nanoseconds time, const trace::Call& call, bool in_vain, const ThreadState& thread) noexcept {
  if (has_excerpt.load(std::memory_order_relaxed)) emit_question_to_excerpt(time, call, in_vain);
  if (!is_in_window(time)) return;
  ThreadWriter* writer = thread.writer != nullptr ? thread.writer : acquire_writer();
  if (writer != nullptr) writer->questions.write(*writer, time, call, in_vain);
}

}  // namespace kernlap::capture
