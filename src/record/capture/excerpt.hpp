// A second trace, of one stretch of a running program, which begins with the definitions that it may need.
#pragma once

#include <atomic>
#include <functional>

#include "record/capture/guarded.hpp"
#include "trace/call_folder.hpp"

namespace kernlap::capture {

inline constinit std::atomic<bool> has_excerpt{false};

/// Calls `write` with the calling thread's writer, under a lock, if the excerpt wants such a record. `id` is that of a
/// watched command, or of a completion's.
void write_excerpt(trace::Kind kind, Nanoseconds time, trace::Id id,
                   const std::function<void(trace::Writer&, trace::CallFolder&)>& write);

template <class Record>
[[gnu::noinline]] void emit_to_excerpt(Nanoseconds time, Record record) noexcept {
  if constexpr (requires { record.stack; }) record.stack = 0;  // Those are defined in the process's own trace.
  trace::Id id = 0;
  if constexpr (Record::kKind == trace::Kind::completion) id = record.id;
  if constexpr (Record::kKind == trace::Kind::command) id = (record.flags & Record::kUnwatched) == 0 ? record.id : 0;
  guarded([&] {
    write_excerpt(Record::kKind, time, id, [&](trace::Writer& writer, auto&) { writer.write(time, record); });
  });
}

[[gnu::noinline]] inline void emit_question_to_excerpt(Nanoseconds time, const trace::Call& call,
                                                       bool in_vain) noexcept {
  const auto write = [&](trace::Writer& writer, trace::CallFolder& folder) {
    folder.write(writer, time, call, in_vain);
  };
  guarded([&] { write_excerpt(trace::Kind::call, time, 0, write); });
}

}  // namespace kernlap::capture
