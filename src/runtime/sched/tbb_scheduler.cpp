#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "kernlap/scheduler.hpp"

namespace kernlap {
namespace {

class TbbScheduler final : public Scheduler {
 public:
  explicit TbbScheduler(unsigned threads)
      : threads_(threads),
        arena_(std::min(static_cast<int>(std::min(threads, 1U << 20)), tbb::info::default_concurrency())) {}
  ~TbbScheduler() override { close(); }

  unsigned thread_count() const override { return threads_; }

 private:
  void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
    if (count == 1) return piece(0);
    // Isolated, so that a waiting caller does not pick up an unrelated task, which might block on it.
    arena_.execute([&] {
      tbb::this_task_arena::isolate(
          [&] { tbb::parallel_for(std::size_t{0}, count, piece, tbb::simple_partitioner()); });
    });
  }

  void post(std::function<void()> job) override { arena_.enqueue(std::move(job)); }

  unsigned threads_;
  tbb::task_arena arena_;
};

}  // namespace

std::unique_ptr<Scheduler> make_tbb_scheduler(unsigned threads) {
  return std::make_unique<TbbScheduler>(threads != 0 ? threads
                                                     : static_cast<unsigned>(tbb::info::default_concurrency()));
}

}  // namespace kernlap
