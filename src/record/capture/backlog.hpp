// Asks the driver which of a queue's commands have finished, and records their stamps.
#pragma once

#include <array>
#include <deque>
#include <span>

#include "record/capture/call.hpp"

namespace kernlap::capture {

/// What a call that has just returned shows to be over, by `time`.
struct Evidence {
  Nanoseconds time = 0;
  trace::Id queue = 0;  ///< Every command of this queue with an id up to `through`.
  trace::Id through = 0;
  std::span<const trace::Id> events;  ///< Sorted.
  std::span<const trace::Id> queues;  ///< Other queues than `queue` that the call was about.
  bool every_queue = false;           ///< However many have unfinished commands.
  bool thorough = false;              ///< Ask about every command of an out-of-order queue, whatever that costs.
  bool flush = false;                 ///< Flush queues that have unfinished commands. Only an instrument asks for that.
};

/// A command whose event we hold a reference to.
struct Pending {
  cl_event event = nullptr;  ///< Null once collected.
  trace::Id id = 0;
  cl_event start_marker = nullptr;  ///< A command buffer starts once this has ended. It is held too.
  bool shared = false;              ///< The program got the event too.
  bool has_waits = false;           ///< It fails if anything in its wait list does.
  bool in_trace = true;
  bool is_command_buffer = false;
};

struct QueueTraits {
  bool out_of_order = false;
  bool profiled = false;
  bool has_complete_stamp = false;
  bool has_device_queues = false;  ///< Kernels may enqueue kernels, which is what COMPLETE waits for.
  bool callable_at_exit = false;
};

/// Uncollected commands of one queue. For one thread at a time.
class Backlog {
 public:
  Backlog(const Dispatch& next, trace::Id queue, QueueTraits traits) : next_(next), queue_(queue), traits_(traits) {}

  std::size_t size() const { return watched_.size(); }
  void add(const Pending& pending);
  /// Takes over the commands of another backlog of this queue.
  void absorb(const Backlog& other);

  /// Records and releases what has finished, and returns how many. Never waits.
  std::size_t poll(const Evidence& evidence, bool in_order_of_ids);

 private:
  /// The commands up to `through` were over by `time`.
  struct Progress {
    trace::Id through = 0;
    Nanoseconds time = 0;
  };

  Progress ask_about_last(const Evidence& evidence);
  std::size_t record_finished(const Evidence& evidence, bool in_order_of_ids);
  void release_recorded();
  std::size_t poll_out_of_order(const Evidence& evidence);
  bool try_finish(Pending& pending, const Evidence& evidence, const Progress& progress);
  cl_int status_of(cl_event event) const;
  bool read_stamps(const Pending& pending, trace::Completion& completion);
  std::deque<Pending>::iterator first_from(trace::Id id);

  const Dispatch& next_;
  const trace::Id queue_;
  const QueueTraits traits_;

  std::deque<Pending> watched_;  ///< By id.
  /// Their events are released together, which NVIDIA does faster than between questions.
  std::array<Pending, 32> recorded_;
  std::size_t recorded_count_ = 0;
  std::size_t collected_in_place_ = 0;
  trace::Id resume_from_ = 0;
  trace::Id first_unasked_ = 0;
  bool last_failed_ = true;  ///< Or may have, in another backlog.
  unsigned complete_probes_ = 0;
  bool complete_differs_ = false;
};

}  // namespace kernlap::capture
