#include "record/capture/commands.hpp"

#include "base/query.hpp"
#include "record/capture/events.hpp"
#include "record/capture/labels.hpp"
#include "record/capture/queues.hpp"

namespace kernlap::capture {

void record_command(const Passage& call, const Enqueued& enqueued, trace::Command& command) {
  cl_event event = enqueued.event;
  cl_command_queue queue = enqueued.queue;
  if (queue == nullptr && event != nullptr) {
    queue = query<cl_command_queue>(call.next.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
  }
  Watch* const watch = queue != nullptr ? &watch_of(call, queue) : nullptr;
  const bool watched = enqueued.sampled && event != nullptr && watch != nullptr;
  const bool is_command_buffer = call.function == Function::clEnqueueCommandBufferKHR;

  command.function = call.function_id();
  command.duration = call.duration();
  command.scope = current_scope();
  command.stack = call.stack;
  command.id = next_event_id();
  command.queue = watch != nullptr ? watch->queue() : 0;
  command.flags = (enqueued.blocking ? trace::Command::kBlocking : 0) | (watched ? 0 : trace::Command::kUnwatched) |
                  (enqueued.program_has_event ? trace::Command::kProgramHasEvent : 0) |
                  (enqueued.sampled ? 0 : trace::Command::kUnsampled);
  if (!enqueued.waits.empty()) {
    const Awaited awaited = record_waits(call, enqueued.waits);
    if (is_command_buffer) {
      command.flags |= trace::Command::kStartsAfterWaits;
      if (awaited.ids.size() <= trace::kMaxListSize) emit_to_listeners(call.begin, trace::Waits{awaited.ids});
    }
  }
  emit(call.begin, command, call.thread);
  if (!watched && enqueued.start_marker != nullptr) call.next.clReleaseEvent(enqueued.start_marker);
  if (watch == nullptr) {  // A command buffer over several queues.
    if (event != nullptr && !enqueued.program_has_event) call.next.clReleaseEvent(event);
    return;
  }

  if (enqueued.program_has_event && event != nullptr) {
    remember_event(event, {.id = command.id, .queue = command.queue, .held = watched});
    if (watched) call.next.clRetainEvent(event);
  }
  const bool due = watched && watch->add({.event = event,
                                          .id = command.id,
                                          .start_marker = enqueued.start_marker,
                                          .shared = enqueued.program_has_event,
                                          .has_waits = !enqueued.waits.empty(),
                                          .in_trace = enqueued.in_trace,
                                          .is_command_buffer = is_command_buffer},
                                         call);
  if (enqueued.blocking) {
    collect_after_wait(call, {.time = call.end,
                              .queue = watch->out_of_order() ? 0 : watch->queue(),
                              .through = enqueued.last_id_before,
                              .events = {&command.id, 1},
                              .queues = {&command.queue, 1}});
  } else if (due) {
    collect({.queues = {&command.queue, 1}});
  }
}

}  // namespace kernlap::capture
