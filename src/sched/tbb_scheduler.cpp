#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "kernlap/scheduler.hpp"

namespace kernlap {
namespace {

// oneTBB orders memory by itself. The atomics below repeat that where ThreadSanitizer can see it, which it cannot
// inside the prebuilt library, so that users' tasks are not reported as races.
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
    std::atomic<std::size_t> left;
    left.store(count, std::memory_order_release);
    const auto run_piece = [&](std::size_t index) {
      std::ignore = left.load(std::memory_order_acquire);
      piece(index);
      left.fetch_sub(1, std::memory_order_release);
    };
    // Isolated, so that a waiting caller does not pick up an unrelated task, which might block on it.
    arena_.execute([&] {
      tbb::this_task_arena::isolate(
          [&] { tbb::parallel_for(std::size_t{0}, count, run_piece, tbb::simple_partitioner()); });
    });
    std::ignore = left.load(std::memory_order_acquire);
  }

  void post(std::function<void()> job) override {
    auto* held = new std::function<void()>(std::move(job));
    posted_.fetch_add(1, std::memory_order_release);
    arena_.enqueue([this, held] {
      std::ignore = posted_.load(std::memory_order_acquire);
      (*std::unique_ptr<std::function<void()>>(held))();
    });
  }

  unsigned threads_;
  std::atomic<std::size_t> posted_{0};
  tbb::task_arena arena_;
};

}  // namespace

std::unique_ptr<Scheduler> make_tbb_scheduler(unsigned threads) {
  return std::make_unique<TbbScheduler>(threads != 0 ? threads
                                                     : static_cast<unsigned>(tbb::info::default_concurrency()));
}

}  // namespace kernlap
