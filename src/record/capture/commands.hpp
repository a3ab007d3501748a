#pragma once

#include <span>

#include "record/capture/call.hpp"

namespace kernlap::capture {

/// What any successful enqueue has.
struct Enqueued {
  cl_command_queue queue = nullptr;  ///< Null if only the event can tell.
  cl_event event = nullptr;
  bool program_has_event = false;
  bool blocking = false;
  bool sampled = true;           ///< It is to be timed.
  bool in_trace = true;          ///< Otherwise only an instrument wants it.
  trace::Id last_id_before = 0;  ///< For a blocking call: last_event_id() before it began.
  std::span<const cl_event> waits;
  cl_event start_marker = nullptr;  ///< Of a command buffer. We hold a reference.
};

/// Completes and records `command`, and hands its event to the collector.
void record_command(const Passage& call, const Enqueued& enqueued, trace::Command& command);

}  // namespace kernlap::capture
