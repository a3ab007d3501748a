#include "runtime/sync/completion_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>

#include "base/query.hpp"
#include "base/quiet_thread.hpp"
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

/// How many commands of an in-order queue are asked about in one round, besides the oldest. They take turns, because a
/// command can fail before its turn, and a program can hand us its events in any order.
constexpr int kMostOutOfTurn = 16;

struct Watched {
  Event event;
  cl_command_queue in_order_queue = nullptr;
  bool on_gpu = false;
};

bool is_done(const Event& event) { return EventCore::of(event)->refresh(false) != Event::State::pending; }

/// The watched commands of one in-order queue. A round costs the same however many are pending.
class Line {
 public:
  void add(Watched watched) {
    on_gpu_ = watched.on_gpu;
    const std::int64_t created = EventCore::of(watched.event)->created();
    events_.emplace(Place{created, ++added_}, std::move(watched.event));
  }

  /// Whether any was done.
  bool poll() {
    const std::size_t before = events_.size();
    while (!events_.empty() && is_done(events_.begin()->second)) events_.erase(events_.begin());
    if (events_.size() > 1) poll_out_of_turn();
    return events_.size() < before;
  }

  bool empty() const { return events_.empty(); }
  bool on_gpu() const { return on_gpu_; }

 private:
  using Place = std::pair<std::int64_t, std::uint64_t>;

  void poll_out_of_turn() {
    auto next = events_.upper_bound(std::max(last_asked_, events_.begin()->first));
    for (int pending = 0; next != events_.end() && pending < kMostOutOfTurn;) {
      last_asked_ = next->first;
      if (is_done(next->second)) {
        next = events_.erase(next);
      } else {
        ++next;
        ++pending;
      }
    }
    if (next == events_.end()) last_asked_ = {};
  }

  std::map<Place, Event> events_;  ///< Oldest first.
  std::uint64_t added_ = 0;
  Place last_asked_;
  bool on_gpu_ = false;
};

struct Watcher {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Watched> incoming;
  bool started = false;
  std::atomic<int> waiters{0};

  std::mutex driver_mutex;  ///< Held while the thread asks the driver.
  bool exiting = false;

  // Only for the thread itself.
  std::map<cl_command_queue, Line> lines;
  std::vector<Watched> unordered;
  Clock::time_point last_change;

  Watcher* inherited = nullptr;  ///< The parent process's, which stays reachable for leak checkers.
};

constinit thread_local bool is_completion_thread = false;
constinit std::atomic<Watcher*> current_watcher{nullptr};

/// The child of a fork has no completion thread, and so starts afresh.
const int kForkHandlerRegistered = pthread_atfork(nullptr, nullptr, [] {
  is_completion_thread = false;
  if (current_watcher != nullptr) current_watcher = new Watcher{.inherited = current_watcher};
});

/// Never destroyed. It is not a local static, whose guard a fork could leave locked.
Watcher& watcher() {
  Watcher* seen = current_watcher;
  if (seen != nullptr) return *seen;
  auto fresh = std::make_unique<Watcher>();
  return current_watcher.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
}

Watched describe_watched(Event event) {
  return capture::unrecorded([&]() -> Watched {
    auto* queue = query<cl_command_queue>(clGetEventInfo, EventCore::of(event)->device_event(), CL_EVENT_COMMAND_QUEUE);
    if (queue == nullptr) return {std::move(event)};
    auto* device = query<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    return {std::move(event), is_in_order(queue) ? queue : nullptr,
            (query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0};
  });
}

void serve(Watcher& self) {
  is_completion_thread = true;
  pthread_setname_np(pthread_self(), "kernlap events");
  for (;;) {
    const std::chrono::nanoseconds rest = poll_watched();
    if (!is_completion_thread) return;  // A handler forked, and this is the child.
    if (rest == 0ns) std::this_thread::yield();
    std::unique_lock lock(self.mutex);
    const auto has_news = [&] { return !self.incoming.empty(); };
    if (self.lines.empty() && self.unordered.empty()) {
      self.changed.wait(lock, has_news);
    } else if (rest > 0ns) {
      self.changed.wait_for(lock, rest, has_news);
    }
  }
}

void start(Watcher& self) {
  quiet_thread([&self] { serve(self); }).detach();
  // Registered after the driver's first enqueue, so it stops the polling before the driver shuts down.
  std::atexit([] {
    const std::lock_guard lock(watcher().driver_mutex);
    watcher().exiting = true;
  });
}

}  // namespace

void watch(Event event) {
  Watched watched = describe_watched(std::move(event));
  Watcher& self = watcher();
  const std::lock_guard lock(self.mutex);
  if (!std::exchange(self.started, true)) start(self);
  self.incoming.push_back(std::move(watched));
  self.changed.notify_one();
}

KeepPolling::KeepPolling() { ++watcher().waiters; }

KeepPolling::~KeepPolling() { --watcher().waiters; }

bool on_completion_thread() { return is_completion_thread; }

bool is_in_order(cl_command_queue queue) {
  const auto properties = capture::unrecorded(
      [&] { return query<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES); });
  return (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

std::chrono::nanoseconds poll_watched() {
  Watcher& self = watcher();
  {
    const std::lock_guard lock(self.mutex);
    if (!self.incoming.empty()) self.last_change = Clock::now();
    for (Watched& watched : self.incoming) {
      if (cl_command_queue queue = watched.in_order_queue) {
        self.lines[queue].add(std::move(watched));
      } else {
        self.unordered.push_back(std::move(watched));
      }
    }
    self.incoming.clear();
  }
  {
    const HoldJobs hold;  // A handler may wait, and so come back here.
    const std::lock_guard lock(self.driver_mutex);
    if (self.exiting && self.waiters == 0) return kLongestRest;
    bool changed = std::erase_if(self.unordered, [](const Watched& watched) { return is_done(watched.event); }) > 0;
    for (auto& [queue, line] : self.lines) changed |= line.poll();
    std::erase_if(self.lines, [](const auto& entry) { return entry.second.empty(); });
    if (changed) self.last_change = Clock::now();
  }

  const auto quiet = Clock::now() - self.last_change;
  const bool watches_gpu = std::ranges::any_of(self.unordered, &Watched::on_gpu) ||
                           std::ranges::any_of(self.lines, [](const auto& entry) { return entry.second.on_gpu(); });
  if (quiet < kLongestSpin && watches_gpu) return 0ns;
  return std::clamp(quiet / 16, kShortestRest, kLongestRest);
}

}  // namespace kernlap::detail
