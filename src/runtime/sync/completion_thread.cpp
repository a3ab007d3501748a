#include "runtime/sync/completion_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/query.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/sync/event_core.hpp"
#include "runtime/sync/run_queue.hpp"

namespace kernlap::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Spinning notices a GPU's event soonest, but on a CPU device it would take a core from the kernel.
constexpr auto kLongestSpin = 100ms;
constexpr std::chrono::nanoseconds kShortestRest = 50us;
constexpr std::chrono::nanoseconds kLongestRest = 2ms;

struct Watched {
  Event event;
  bool on_gpu = false;
};

struct Watcher {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Watched> incoming;
  bool started = false;

  std::mutex driver_mutex;  ///< Held while the thread asks the driver.
  bool exiting = false;

  // Only for the thread itself.
  std::vector<Watched> watched;
  Clock::time_point last_change;
};

constinit thread_local bool is_completion_thread = false;
constinit std::atomic<int> waiters{0};

/// Never destroyed. The child of a fork has no thread, and so starts afresh.
Watcher*& watcher() {
  static Watcher* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { watcher() = new Watcher; });
    return new Watcher;
  }();
  return instance;
}

bool is_on_gpu(cl_event event) {
  return capture::unrecorded([&] {
    auto* queue = query<cl_command_queue>(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    if (queue == nullptr) return false;
    auto* device = query<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    return (query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0;
  });
}

[[noreturn]] void serve(Watcher& self) {
  is_completion_thread = true;
  pthread_setname_np(pthread_self(), "kernlap events");
  for (;;) {
    const std::chrono::nanoseconds rest = poll_watched();
    if (rest == 0ns) std::this_thread::yield();
    std::unique_lock lock(self.mutex);
    const auto has_news = [&] { return !self.incoming.empty(); };
    if (self.watched.empty()) {
      self.changed.wait(lock, has_news);
    } else if (rest > 0ns) {
      self.changed.wait_for(lock, rest, has_news);
    }
  }
}

void start(Watcher& self) {
  // The program's signals are for its own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(serve, std::ref(self)).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  // Registered after the driver's first enqueue, so it stops the polling before the driver shuts down.
  std::atexit([] {
    const std::lock_guard lock(watcher()->driver_mutex);
    watcher()->exiting = true;
  });
}

}  // namespace

void watch(Event event) {
  const bool on_gpu = is_on_gpu(EventCore::of(event)->device_event());
  Watcher& self = *watcher();
  const std::lock_guard lock(self.mutex);
  if (!std::exchange(self.started, true)) start(self);
  self.incoming.push_back({std::move(event), on_gpu});
  self.changed.notify_one();
}

KeepPolling::KeepPolling() { ++waiters; }

KeepPolling::~KeepPolling() { --waiters; }

bool on_completion_thread() { return is_completion_thread; }

std::chrono::nanoseconds poll_watched() {
  Watcher& self = *watcher();
  {
    const std::lock_guard lock(self.mutex);
    if (!self.incoming.empty()) self.last_change = Clock::now();
    std::ranges::move(self.incoming, std::back_inserter(self.watched));
    self.incoming.clear();
  }
  {
    const HoldJobs hold;  // A handler may wait, and so come back here.
    const std::lock_guard lock(self.driver_mutex);
    if (self.exiting && waiters == 0) return kLongestRest;
    const auto is_done = [](const Watched& entry) {
      return EventCore::of(entry.event)->refresh(false) != Event::State::pending;
    };
    if (std::erase_if(self.watched, is_done) > 0) self.last_change = Clock::now();
  }

  const auto quiet = Clock::now() - self.last_change;
  if (quiet < kLongestSpin && std::ranges::any_of(self.watched, &Watched::on_gpu)) return 0ns;
  return std::clamp(quiet / 16, kShortestRest, kLongestRest);
}

}  // namespace kernlap::detail
