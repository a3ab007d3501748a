// What libkernlap_capture.so offers to libkernlap.so and libkernlap_annotate.so. Only C types cross it. Users do not
// call it, but the two sides may come from different releases. So it may only gain functions, and those are declared
// weak, because an older recorder lacks them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

/// See trace::Task.
struct KernlapTask {
  std::uint64_t id;
  std::uint64_t scope;
  std::uint64_t name;
  std::uint64_t piece;
  std::int64_t begin;
  std::int64_t end;
};

/// A scope that a thread is in, and since when.
struct KernlapRange {
  std::uint64_t label;
  std::int64_t begin;
};

/// Gets one encoded record, whose time counts from 0. It runs under a lock, and must not call OpenCL or the recorder.
using KernlapListener = void (*)(const std::byte* record, std::size_t size, void* data) noexcept;

#pragma GCC visibility push(default)
extern "C" {

/// Above 0 while the trace file or an instrument wants commands, scopes and tasks. An instrument adds 1. Atomic.
extern int kernlap_capture_demand;

/// `current_scope` gives the label of the calling thread's scope. Null leaves it as it was.
void kernlap_capture_start(std::uint64_t (*current_scope)() noexcept) noexcept;

/// Starts or stops the recording of activity in the trace file, if there is one.
void kernlap_capture_trace(bool wanted) noexcept;
bool kernlap_capture_is_tracing() noexcept;

/// Whether any OpenCL call has come through our hooks.
bool kernlap_capture_sees_calls() noexcept;

/// The id of a name under a parent label, or under 0.
std::uint64_t kernlap_capture_label(std::uint64_t parent, const char* name, std::size_t size) noexcept;
void kernlap_capture_label_fact(std::uint64_t label, const char* key, std::size_t key_size, const char* value,
                                std::size_t value_size) noexcept;
void kernlap_capture_span(std::uint64_t label, std::int64_t begin, std::int64_t end) noexcept;
/// See trace::RangeStart.
[[gnu::weak]] void kernlap_capture_range_start(std::uint64_t label, std::int64_t begin) noexcept;
void kernlap_capture_task(const KernlapTask* task) noexcept;
/// An id for an annotation's task.
std::uint64_t kernlap_capture_task_id() noexcept;
/// Stores a warning in the trace.
void kernlap_capture_warn(const char* text, std::size_t size) noexcept;

/// `innermost` gives the calling thread's innermost annotation, or zeros.
void kernlap_capture_annotate(KernlapRange (*innermost)() noexcept) noexcept;
/// Annotations and kernlap::Scope keep a stack each, and of their innermost the younger counts. Given the library's,
/// this is the label of that one.
std::uint64_t kernlap_capture_younger(KernlapRange scope) noexcept;
/// The label of the calling thread's scope, of either kind; 0 outside any.
std::uint64_t kernlap_capture_scope() noexcept;

/// While set, this thread's questions about events, queues and devices are not recorded. Returns the old setting.
bool kernlap_capture_mute(bool muted) noexcept;

/// From now on `listener` gets the records of commands, completions, user events, tasks and memory. Null removes that
/// of `data`.
void kernlap_capture_listen(KernlapListener listener, void* data) noexcept;
/// Gives `listener` the definitions that its records may refer to.
void kernlap_capture_definitions(KernlapListener listener, void* data) noexcept;
/// Gives `listener` the present value of every label's facts.
void kernlap_capture_facts(KernlapListener listener, void* data) noexcept;
/// Collects what has finished, and flushes the queues of what has not.
void kernlap_capture_collect() noexcept;

/// Begins to write all that follows into a trace of its own, too. False if there is one already.
[[gnu::weak]] bool kernlap_capture_begin_excerpt(const char* folder, const char* prefix) noexcept;
/// From now on it takes only the ends of its commands. Gives how many of those are still to come.
[[gnu::weak]] std::size_t kernlap_capture_close_excerpt() noexcept;
[[gnu::weak]] void kernlap_capture_end_excerpt() noexcept;
}
#pragma GCC visibility pop

namespace kernlap::capture {

inline bool is_recording() { return std::atomic_ref(kernlap_capture_demand).load(std::memory_order_relaxed) > 0; }

/// Runs `ask` muted: the library's own polling would flood a trace.
template <class Ask>
auto unrecorded(Ask ask) {
  const bool was_muted = kernlap_capture_mute(true);
  auto answer = ask();
  kernlap_capture_mute(was_muted);
  return answer;
}

}  // namespace kernlap::capture
