#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "base/quiet_thread.hpp"

namespace kernlap::cli {

/// A thread of `kernlap run` that works in rounds while the program runs.
class Rounds {
 public:
  Rounds() = default;
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  ~Rounds() { stop(); }

  /// `round` must not throw, and gives how long to rest. Without a thread to be had, this throws std::system_error.
  void start(std::function<Nanoseconds()> round) {
    thread_ = quiet_thread([this, round = std::move(round)] {
      while (rests_for(round())) {
      }
    });
  }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      is_stopped_ = true;
    }
    woken_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

 private:
  bool rests_for(Nanoseconds time) {
    std::unique_lock lock(mutex_);
    return !woken_.wait_for(lock, std::chrono::nanoseconds(time), [this] { return is_stopped_; });
  }

  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace kernlap::cli
