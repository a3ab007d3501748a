// Hooks for the functions that take or make events, apart from enqueues.
#pragma once

#include "record/capture/collector.hpp"
#include "record/capture/events.hpp"

namespace kernlap::capture {

/// Records a call from which the program learnt that `events` are over, and collects them.
inline void record_wait(const Passage& call, std::span<const cl_event> events) {
  Awaited awaited;
  guarded([&] { awaited = record_waits(call, events); });
  call.record();
  // After a failure, the other events may still be running.
  if (call.status != CL_SUCCESS) awaited.ids.clear();
  collect_after_wait(call, {.time = call.end, .events = awaited.ids, .queues = awaited.queues});
}

inline cl_int hook(Call<Function::clWaitForEvents>& call, cl_uint count, const cl_event* events) {
  collect_before_wait(call.thread);
  call.announce();
  call.invoke(count, events);
  const bool waited = call.status == CL_SUCCESS || call.status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  record_wait(call, waited && events != nullptr ? std::span(events, count) : std::span<const cl_event>());
  return call.status;
}

inline cl_int hook(Call<Function::clGetEventInfo>& call, cl_event event, cl_event_info name, std::size_t size,
                   void* value, std::size_t* size_out) {
  cl_int answer = CL_QUEUED;
  const bool answered = call.invoke(event, name, size, value, size_out) == CL_SUCCESS && value != nullptr;
  if (answered && name == CL_EVENT_REFERENCE_COUNT) {
    std::memcpy(&answer, value, sizeof answer);
    guarded([&] { answer -= facts_of(event).held ? 1 : 0; });
    std::memcpy(value, &answer, sizeof answer);
  } else if (answered && name == CL_EVENT_COMMAND_EXECUTION_STATUS) {
    std::memcpy(&answer, value, sizeof answer);
    call.in_vain = answer > CL_COMPLETE;
    bool is_news = false;
    if (!call.in_vain) guarded([&] { is_news = note_seen_over(event, call.thread); });
    if (is_news) {
      record_wait(call, {&event, 1});
      return call.status;
    }
  }
  call.record();
  return call.status;
}

inline cl_event hook(Call<Function::clCreateUserEvent>& call, cl_context context, cl_int* error) {
  cl_event event = call.forward(context, error);
  if (event == nullptr) return nullptr;
  guarded([&] {
    const trace::Id id = next_event_id();
    remember_event(event, {.id = id});
    emit(call.begin, trace::UserEvent{id});
  });
  return event;
}

inline cl_int hook(Call<Function::clSetUserEventStatus>& call, cl_event event, cl_int status) {
  trace::Id id = 0;
  guarded([&] { id = facts_of(event).id; });  // First, because a callback may drop the last reference.
  if (call.forward(event, status) == CL_SUCCESS) emit(call.begin, trace::Signal{id, status});
  return call.status;
}

}  // namespace kernlap::capture
