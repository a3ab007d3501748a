#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <tuple>

#include "base/fork_safety.hpp"
#include "kernlap/scheduler.hpp"

namespace kernlap {
namespace {

constexpr unsigned kNotStarted = ~0U;
constinit std::atomic<unsigned> tbb_generation{kNotStarted};

/// oneTBB does not survive a fork: it would leave work to threads that the child does not have.
bool is_tbb_lost() {
  const unsigned started = tbb_generation;
  return started != kNotStarted && started != fork_safety::generation();
}

/// False if it is lost.
bool start_tbb() {
  if (tbb_generation == kNotStarted) tbb_generation = fork_safety::generation();
  return !is_tbb_lost();
}

class TbbScheduler final : public Scheduler {
 public:
  explicit TbbScheduler(unsigned threads)
      : threads_(threads),
        arena_(std::make_unique<tbb::task_arena>(
            std::min(static_cast<int>(std::min(threads, 1U << 20)), tbb::info::default_concurrency()))) {}
  ~TbbScheduler() override {
    close();
    // Ending the arena takes locks that a vanished thread may hold.
    if (is_tbb_lost() && arena_->is_active()) std::ignore = arena_.release();
  }

  unsigned thread_count() const override { return threads_; }

 private:
  void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
    if (count == 1 || !start_tbb()) {
      for (std::size_t index = 0; index < count; ++index) piece(index);
      return;
    }
    // Isolated, so that a waiting caller does not pick up an unrelated task, which might block on it.
    arena_->execute([&] {
      tbb::this_task_arena::isolate(
          [&] { tbb::parallel_for(std::size_t{0}, count, piece, tbb::simple_partitioner()); });
    });
  }

  void post(std::function<void()> job) override { start_tbb() ? arena_->enqueue(std::move(job)) : job(); }

  unsigned threads_;
  std::unique_ptr<tbb::task_arena> arena_;
};

}  // namespace

std::unique_ptr<Scheduler> make_tbb_scheduler(unsigned threads) {
  return std::make_unique<TbbScheduler>(threads != 0 ? threads
                                                     : static_cast<unsigned>(tbb::info::default_concurrency()));
}

}  // namespace kernlap
