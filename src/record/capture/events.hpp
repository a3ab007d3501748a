// The ids of the events that the program holds.
#pragma once

#include <span>
#include <vector>

#include "record/capture/call.hpp"

namespace kernlap::capture {

/// A new id for a command or a user event.
trace::Id next_event_id();
/// The highest id so far.
trace::Id last_event_id();

struct EventFacts {
  trace::Id id = 0;
  trace::Id queue = 0;
  bool held = false;                          ///< The collector has a reference, which the program must not see.
  const ThreadState* seen_over_by = nullptr;  ///< The last thread whose poll found it over.
};

void remember_event(cl_event event, const EventFacts& facts);
EventFacts facts_of(cl_event event);
void note_retained(cl_event event);
void note_released(cl_event event);
void note_event_no_longer_held(cl_event event, trace::Id id);

/// False if this thread knew that already. A loop over several events asks about the finished ones again and again.
bool note_seen_over(cl_event event, const ThreadState& thread);

struct Awaited {
  std::vector<trace::Id> ids;  ///< Sorted.
  std::vector<trace::Id> queues;
};

/// Records that `call` waited for `events`.
Awaited record_waits(const Passage& call, std::span<const cl_event> events);

}  // namespace kernlap::capture
