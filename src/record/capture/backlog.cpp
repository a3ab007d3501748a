#include "record/capture/backlog.hpp"

#include <algorithm>
#include <utility>

#include "base/query.hpp"
#include "record/capture/events.hpp"

namespace kernlap::capture {
namespace {

constexpr std::size_t kUnfinishedPerPoll = 16;
// How many of a queue's first commands are asked for COMPLETE, to see whether it ever differs from END.
constexpr unsigned kCompleteProbes = 64;

}  // namespace

void Backlog::add(const Pending& pending) {
  if (watched_.empty() || watched_.back().id < pending.id) return watched_.push_back(pending);
  watched_.insert(first_from(pending.id), pending);
}

void Backlog::absorb(const Backlog& other) {
  const auto added = watched_.insert(watched_.end(), other.watched_.begin(), other.watched_.end());
  std::ranges::inplace_merge(watched_, added, {}, &Pending::id);
  collected_in_place_ += other.collected_in_place_;
  last_failed_ |= other.last_failed_;
  complete_differs_ |= other.complete_differs_;
}

/// On an in-order queue, one answer covers all earlier commands. The driver is asked even so, because some return
/// early from clFinish, and some give stamps for unfinished commands.
Backlog::Progress Backlog::ask_about_last(const Evidence& evidence) {
  const trace::Id expected =
      std::max(evidence.queue == queue_ ? evidence.through : 0, evidence.events.empty() ? 0 : evidence.events.back());
  const auto end = expected != 0 ? first_from(expected + 1) : watched_.end();
  if (end - watched_.begin() < 3 || status_of(end[-1].event) != CL_COMPLETE) return {};
  return {end[-1].id, host_now()};
}

std::size_t Backlog::poll(const Evidence& evidence, bool in_order_of_ids) {
  const std::size_t count = record_finished(evidence, in_order_of_ids);
  release_recorded();
  return count;
}

std::size_t Backlog::record_finished(const Evidence& evidence, bool in_order_of_ids) {
  const Progress progress = in_order_of_ids ? ask_about_last(evidence) : Progress();
  std::size_t count = 0;
  for (; !watched_.empty(); watched_.pop_front()) {
    if (watched_.front().event == nullptr) {
      --collected_in_place_;
    } else if (try_finish(watched_.front(), evidence, progress)) {
      ++count;
    } else {
      if (evidence.flush)
        next_.clFlush(query<cl_command_queue>(next_.clGetEventInfo, watched_.front().event, CL_EVENT_COMMAND_QUEUE));
      return count + (traits_.out_of_order ? poll_out_of_order(evidence) : 0);
    }
  }
  return count;
}

std::size_t Backlog::poll_out_of_order(const Evidence& evidence) {
  std::size_t count = 0;
  for (const trace::Id id : std::span(std::ranges::lower_bound(evidence.events, watched_.front().id),
                                      std::ranges::upper_bound(evidence.events, watched_.back().id))) {
    const auto found = first_from(id);
    if (found != watched_.end() && found->id == id && found->event != nullptr && try_finish(*found, evidence, {}))
      ++count;
  }
  // Every command is asked about once, and earns one more question about an older one. So however many are stuck,
  // a poll's cost follows the new commands, and finished ones cannot pile up.
  const auto unasked = first_from(first_unasked_);
  const std::size_t budget =
      evidence.thorough ? watched_.size() : kUnfinishedPerPoll + static_cast<std::size_t>(watched_.end() - unasked);
  first_unasked_ = watched_.back().id + 1;
  for (auto entry = unasked; entry != watched_.end(); ++entry) {
    if (entry->event != nullptr && try_finish(*entry, evidence, {})) ++count;
  }
  auto cursor = evidence.thorough ? watched_.begin() : first_from(resume_from_);
  for (std::size_t unfinished = 0; cursor < unasked && unfinished < budget; ++cursor) {
    if (cursor->event != nullptr) ++(try_finish(*cursor, evidence, {}) ? count : unfinished);
  }
  resume_from_ = cursor < unasked ? cursor->id : 0;

  collected_in_place_ += count;
  if (collected_in_place_ > watched_.size() / 2) {
    std::erase_if(watched_, [](const Pending& pending) { return pending.event == nullptr; });
    collected_in_place_ = 0;
  }
  return count;
}

cl_int Backlog::status_of(cl_event event) const {
  cl_int status = CL_COMPLETE;
  const cl_int error = next_.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return error != CL_SUCCESS ? error : status;
}

/// True if they look like those of a command that ran.
bool Backlog::read_stamps(const Pending& pending, trace::Completion& completion) {
  if (!traits_.profiled) return false;
  constexpr cl_ulong kUnwritten = ~cl_ulong{0};
  const auto ask = [&](cl_event event, trace::Stamp stamp) {
    cl_ulong value = kUnwritten;
    const cl_int status =
        next_.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + stamp, sizeof value, &value, nullptr);
    return status == CL_SUCCESS ? value : kUnwritten;
  };
  cl_ulong latest_start = kUnwritten;
  if (pending.is_command_buffer) {
    if (pending.start_marker != nullptr) latest_start = ask(pending.start_marker, trace::kEnd);
    if (traits_.out_of_order && pending.has_waits) latest_start = ask(pending.event, trace::kQueued);
    if (latest_start == kUnwritten) return false;
  }
  const auto read = [&](trace::Stamp stamp) {
    cl_ulong value = ask(pending.event, stamp);
    if (value == kUnwritten) return cl_ulong{0};
    if (stamp <= trace::kStart) value = std::min(value, latest_start);
    completion.add(stamp, value);
    return value;
  };
  const cl_ulong queued = read(trace::kQueued);
  if (reads_submit.load(std::memory_order_relaxed) || has_instruments()) read(trace::kSubmit);
  const cl_ulong start = read(trace::kStart);
  const cl_ulong end = read(trace::kEnd);
  const bool is_probe = complete_probes_ < kCompleteProbes;
  if (traits_.has_complete_stamp && (is_probe || complete_differs_ || traits_.has_device_queues)) {
    complete_differs_ |= read(trace::kComplete) > end && end != 0;
    complete_probes_ += is_probe ? 1 : 0;
  }
  return queued != 0 && queued <= start && start < end;
}

bool Backlog::try_finish(Pending& pending, const Evidence& evidence, const Progress& progress) {
  trace::Completion completion{.id = pending.id};
  // A failed command has no stamps, so good ones save the question. Where failure may have been inherited, we do not
  // rely on the driver for that.
  const bool is_over = pending.id <= progress.through;
  const bool reads_first = is_over && !pending.has_waits && !last_failed_;
  if (!reads_first || !read_stamps(pending, completion)) {
    const cl_int status = status_of(pending.event);
    if (status > CL_COMPLETE) return false;
    if (status != CL_COMPLETE) {
      completion = {.id = pending.id, .status = status};
    } else if (!reads_first) {
      read_stamps(pending, completion);
    }
  }
  last_failed_ = completion.status != CL_COMPLETE;

  const bool evident = (evidence.queue == queue_ && pending.id <= evidence.through) ||
                       std::ranges::binary_search(evidence.events, pending.id);
  const Nanoseconds over_by = evident ? evidence.time : is_over ? progress.time : host_now();
  pending.in_trace ? emit(over_by, completion) : emit_to_listeners(over_by, completion);
  if (!pending.in_trace && has_excerpt) emit_to_excerpt(over_by, completion);
  recorded_.at(recorded_count_++) = pending;
  pending.event = nullptr;
  if (recorded_count_ == recorded_.size()) release_recorded();
  return true;
}

void Backlog::release_recorded() {
  for (const Pending& pending : std::span(recorded_).first(std::exchange(recorded_count_, 0))) {
    if (pending.shared) note_event_no_longer_held(pending.event, pending.id);
    if (pending.start_marker != nullptr) next_.clReleaseEvent(pending.start_marker);
    next_.clReleaseEvent(pending.event);
  }
}

std::deque<Pending>::iterator Backlog::first_from(trace::Id id) {
  if (watched_.empty() || watched_.back().id < id) return watched_.end();
  return std::ranges::lower_bound(watched_, id, {}, &Pending::id);
}

}  // namespace kernlap::capture
