#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "kernlap/event.hpp"

namespace kernlap {

struct Split {
  /// A static split gives one even piece to each thread.
  static Split even() { return {}; }
  /// Threads take `grain` indices at a time until none are left.
  static Split dynamic(std::size_t grain = 1) { return {grain > 0 ? grain : 1}; }

  std::size_t grain = 0;
};

/// Runs CPU work under a name, in the caller's scope, and times it for the scheduler timer and for `kernlap run`.
/// Thread-safe, and calls may nest. To time an engine's own pool, derive from it and implement the three virtuals.
class KERNLAP_API Scheduler {
 public:
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Waits for the tasks that are running. One that still has dependencies fails when those end.
  virtual ~Scheduler();

  virtual unsigned thread_count() const = 0;

  /// Calls `body(begin, end)` for pieces that cover [0, count), and blocks until all have returned. If one throws,
  /// pieces not yet begun are skipped, and the first exception is rethrown.
  void parallel_for(std::string_view name, std::size_t count, const std::function<void(std::size_t, std::size_t)>& body,
                    Split split = Split::even());

  /// Runs each workload once, in the same way.
  void run(std::string_view tag, const std::vector<std::function<void()>>& workloads);

  /// Runs `task` once `after` have completed, without holding a thread meanwhile. Its event fails if it throws, and,
  /// without its running, if a dependency fails or the scheduler is destroyed first. A task should not wait for
  /// another, which may have no thread to run on: put that one in `after`.
  Event submit(std::string name, std::function<void()> task, const std::vector<Event>& after = {});

  /// A scheduler is attached to the timers from the start. Detached, it works the same and is not timed.
  void attach();
  void detach();

 protected:
  Scheduler();

  /// Calls `piece(i)` for each i below `count`, on any threads, and returns when all have. `piece` never throws.
  virtual void execute(std::size_t count, const std::function<void(std::size_t)>& piece) = 0;
  /// Has `job` run once, now or later, on any thread. `job` never throws.
  virtual void post(std::function<void()> job) = 0;

  /// Waits for posted jobs, and stops further ones. A derived class's destructor calls this first.
  void close();

 private:
  struct Shared;
  void run_pieces(std::string_view name, std::size_t count, const std::function<void(std::size_t)>& piece);

  std::shared_ptr<Shared> shared_;
};

/// Runs everything on the calling thread, and a task on the thread that completes its last dependency, under
/// the rules for an event's handlers.
KERNLAP_API std::unique_ptr<Scheduler> make_inline_scheduler();

/// Runs on oneTBB, in an arena of its own. 0 threads means one for each core. No more than that run at once.
KERNLAP_API std::unique_ptr<Scheduler> make_tbb_scheduler(unsigned threads = 0);

}  // namespace kernlap
