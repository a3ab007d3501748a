// Reads the stamps of finished commands by polling from the program's own calls. Drivers' callbacks come late or
// never, and a thread of our own made launch loops slower.
#pragma once

#include <memory>
#include <mutex>

#include "record/capture/backlog.hpp"

namespace kernlap::capture {

/// One queue's uncollected commands. Thread-safe, and holds no lock while it calls the driver.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(const Dispatch& next, const trace::Queue& queue, QueueTraits traits)
      : next_(next), queue_(queue), traits_(traits) {}

  trace::Id queue() const { return queue_.id; }
  const trace::Queue& definition() const { return queue_; }
  bool out_of_order() const { return traits_.out_of_order; }
  bool callable_at_exit() const { return traits_.callable_at_exit; }

  /// Takes over a reference to the event. True if it is time to collect.
  bool add(const Pending& pending, const Passage& call);

  /// Records and releases what has finished, and returns how many. Never waits.
  std::size_t collect(const Evidence& evidence);

 private:
  Backlog& backlog();
  std::size_t poll(std::unique_lock<std::mutex>& lock, const Evidence& evidence);

  const Dispatch& next_;
  const trace::Queue queue_;
  const QueueTraits traits_;

  std::mutex mutex_;
  std::unique_ptr<Backlog> backlog_;  ///< What no collector has taken. It may be null.
  std::size_t unpolled_ = 0;
  Nanoseconds oldest_unpolled_ = 0;
  // Ids are given after the driver's enqueue, so only one thread's are sure to be in the queue's order.
  const ThreadState* adder_ = nullptr;
  bool has_several_adders_ = false;
  bool active_ = false;  ///< On the list that collect goes through.
  unsigned collectors_ = 0;
  std::uint64_t requests_ = 0;
};

/// Collects from the queues that the evidence names and from a few others, and returns how many commands had finished.
std::size_t collect(const Evidence& evidence = {});

/// These go around a call that may block. A thread whose last wait was long collects what it can before the next, while
/// the device works: afterwards, the device would be waiting for us.
void collect_before_wait(ThreadState& thread);
void collect_after_wait(const Passage& call, const Evidence& evidence);

/// Collects once more, and never again.
void stop_collecting();

}  // namespace kernlap::capture
