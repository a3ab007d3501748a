// Reads the stamps of finished commands by polling from the program's own calls. Drivers' callbacks come late or
// never, and a thread of our own made launch loops slower.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "capture/call.hpp"

namespace kernlap::capture {

/// What a call that has just returned shows to be over, by `time`.
struct Evidence {
  Nanoseconds time = 0;
  trace::Id queue = 0;  ///< Every command of this queue with an id up to `through`.
  trace::Id through = 0;
  std::span<const trace::Id> events;  ///< Sorted.
  bool thorough = false;              ///< Ask about every command of an out-of-order queue, whatever that costs.
  bool flush = false;                 ///< Flush queues that have unfinished commands. Only an instrument asks for that.
};

/// A command whose event we hold a reference to.
struct Pending {
  cl_event event = nullptr;  ///< Null once collected.
  trace::Id id = 0;
  cl_event start_marker = nullptr;  ///< A command buffer starts when this ends. It is held too.
  bool shared = false;              ///< The program got the event too.
  bool has_waits = false;           ///< It fails if anything in its wait list does.
  bool in_trace = true;
  bool is_command_buffer = false;
};

/// One queue's uncollected commands. Thread-safe, and holds no lock while it calls the driver.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  struct Traits {
    bool out_of_order = false;
    bool profiled = false;
    bool has_complete_stamp = false;
    bool has_device_queues = false;  ///< Kernels may enqueue kernels, which is what COMPLETE waits for.
    bool callable_at_exit = false;
  };

  Watch(const Dispatch& next, const trace::Queue& queue, Traits traits) : next_(next), queue_(queue), traits_(traits) {}

  trace::Id queue() const { return queue_.id; }
  const trace::Queue& definition() const { return queue_; }
  bool out_of_order() const { return traits_.out_of_order; }
  bool callable_at_exit() const { return traits_.callable_at_exit; }

  /// Takes over a reference to the event. True if it is time to collect.
  bool add(const Pending& pending, Nanoseconds now);

  /// Records and releases what has finished, and returns how many. Never waits.
  std::size_t collect(const Evidence& evidence);

 private:
  /// The commands up to `through` were over by `time`.
  struct Progress {
    trace::Id through = 0;
    Nanoseconds time = 0;
  };

  std::size_t poll(const Evidence& evidence, bool in_order_of_ids);
  Progress ask_about_last(const Evidence& evidence);
  std::size_t poll_out_of_order(const Evidence& evidence);
  bool try_finish(Pending& pending, const Evidence& evidence, const Progress& progress);
  cl_int status_of(cl_event event) const;
  bool read_stamps(const Pending& pending, trace::Completion& completion);
  std::deque<Pending>::iterator first_from(trace::Id id);

  const Dispatch& next_;
  const trace::Queue queue_;
  const Traits traits_;

  std::mutex mutex_;
  std::vector<Pending> incoming_;
  Nanoseconds oldest_incoming_ = 0;
  // Ids are given after the driver's enqueue, so only one thread's are sure to be in the queue's order.
  const ThreadState* adder_ = nullptr;
  bool has_several_adders_ = false;
  bool active_ = false;  ///< On the list that collect_all goes through.
  bool collecting_ = false;
  bool asked_again_ = false;

  // Only for the thread that set collecting_.
  std::deque<Pending> watched_;  ///< By id.
  std::size_t collected_in_place_ = 0;
  trace::Id resume_from_ = 0;
  trace::Id first_unasked_ = 0;
  bool last_failed_ = false;
  unsigned complete_probes_ = 0;
  bool complete_differs_ = false;
};

/// Collects from every queue that has pending commands.
void collect_all(const Evidence& evidence = {});

/// Collects once more, and never again.
void stop_collecting();

}  // namespace kernlap::capture
