#pragma once

#include <mutex>
#include <thread>

#include "kernlap/scheduler.hpp"

namespace kernlap {

/// An engine's own scheduler, as plain as can be: a thread for each piece and job.
class ThreadPool final : public Scheduler {
 public:
  ~ThreadPool() override { close(); }
  unsigned thread_count() const override { return 3; }

 private:
  void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
    std::vector<std::jthread> threads(count);
    for (std::size_t index = 0; index < count; ++index) threads[index] = std::jthread(piece, index);
  }
  void post(std::function<void()> job) override {
    const std::lock_guard lock(mutex_);
    jobs_.emplace_back(std::move(job));
  }

  std::mutex mutex_;
  std::vector<std::jthread> jobs_;
};

}  // namespace kernlap
