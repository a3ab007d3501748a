#include "record/capture/collector.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <unordered_set>
#include <utility>

namespace kernlap::capture {
namespace {

// A program that never blocks still has its events read and released this often. It is seldom, because on NVIDIA each
// question about an event costs five times as much before a blocking call as after it.
constexpr std::size_t kCommandsBetweenPolls = 4096;
constexpr Nanoseconds kTimeBetweenPolls = 500'000'000;
constexpr unsigned kMostPollsInARow = 3;
// A wait is long if it lasts more for each command than those dear questions do. A few commands are too few to tell.
constexpr Nanoseconds kLongWaitPerCommand = 10'000;
constexpr std::size_t kCommandsToJudgeAWait = 16;

// A call pays for the queues that it was about, and this many others in turn, however many are busy.
constexpr std::size_t kOtherQueuesPerCall = 8;

/// Those with uncollected commands.
struct ActiveWatches {
  std::mutex mutex;
  std::map<trace::Id, std::shared_ptr<Watch>> watches;
  trace::Id last_in_turn = 0;
  std::unordered_set<trace::Id> devices_used;

  std::vector<std::shared_ptr<Watch>> choose(const Evidence& evidence) {
    std::vector<std::shared_ptr<Watch>> chosen;
    const std::lock_guard lock(mutex);
    if (evidence.every_queue || watches.size() <= kOtherQueuesPerCall) {
      for (const auto& [queue, watch] : watches) chosen.push_back(watch);
      return chosen;
    }
    const auto add = [&](trace::Id queue) {
      if (const auto found = watches.find(queue); found != watches.end()) chosen.push_back(found->second);
    };
    add(evidence.queue);
    std::ranges::for_each(evidence.queues, add);
    for (std::size_t turn = 0; turn < kOtherQueuesPerCall; ++turn) {
      const auto next = watches.upper_bound(last_in_turn);
      last_in_turn = (next != watches.end() ? next : watches.begin())->first;
      add(last_in_turn);
    }
    std::ranges::sort(chosen);
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    return chosen;
  }
};

constinit std::atomic<bool> stopped{false};

/// Registered after each device's first enqueue: any earlier, and it would run after that driver has shut down. So only
/// the registration that runs first is safe for every driver.
void collect_at_exit() {
  static constinit std::atomic_flag done;
  // From inside a hook, exit() came from a signal handler or a callback, and the driver may hold its locks.
  if (this_thread.hook_depth > 0 || stopped || done.test_and_set()) return;
  guarded([] {
    for (const auto& watch : process_local<ActiveWatches>().choose({.every_queue = true})) {
      if (watch->callable_at_exit()) watch->collect({.thorough = true});
    }
  });
}

}  // namespace

Backlog& Watch::backlog() {
  if (backlog_ == nullptr) backlog_ = std::make_unique<Backlog>(next_, queue_.id, traits_);
  return *backlog_;
}

bool Watch::add(const Pending& pending, const Passage& call) {
  const std::lock_guard lock(mutex_);
  backlog().add(pending);
  if (unpolled_++ == 0) oldest_unpolled_ = call.end;
  has_several_adders_ = active_ && (has_several_adders_ || adder_ != &call.thread);
  adder_ = &call.thread;
  if (!active_) {
    auto& active = process_local<ActiveWatches>();
    const std::lock_guard list_lock(active.mutex);
    active.watches.emplace(queue_.id, shared_from_this());
    active_ = true;
    if (active.devices_used.insert(queue_.device).second) std::atexit(collect_at_exit);
  }
  return unpolled_ >= kCommandsBetweenPolls || call.end - oldest_unpolled_ >= kTimeBetweenPolls;
}

std::size_t Watch::collect(const Evidence& evidence) {
  std::unique_lock lock(mutex_);
  std::size_t count = 0;
  std::uint64_t request = ++requests_;
  // Whoever asks meanwhile cannot see the commands that we hold, so we ask about those again for them.
  for (unsigned polls = 0; polls < kMostPollsInARow; ++polls) {
    count += poll(lock, evidence);
    if (backlog_->size() == 0 || std::exchange(request, requests_) == requests_) break;
  }

  if (active_ && collectors_ == 0 && backlog_->size() == 0) {
    auto& active = process_local<ActiveWatches>();
    const std::lock_guard list_lock(active.mutex);
    active.watches.erase(queue_.id);
    active_ = false;
  }
  return count;
}

/// Takes every command that no other thread has, and puts back the unfinished ones. Waiting for the other thread could
/// deadlock, for it may be this one, inside a callback. Leaving the commands to it would let them pile up without end.
std::size_t Watch::poll(std::unique_lock<std::mutex>& lock, const Evidence& evidence) {
  if (backlog().size() == 0) return 0;
  std::unique_ptr<Backlog> taken = std::move(backlog_);
  unpolled_ = 0;
  const bool in_order_of_ids = !traits_.out_of_order && !has_several_adders_;
  std::size_t count = 0;
  ++collectors_;
  lock.unlock();
  guarded([&] { count = taken->poll(evidence, in_order_of_ids); });
  lock.lock();
  --collectors_;
  if (backlog_ == nullptr || backlog_->size() < taken->size()) std::swap(backlog_, taken);
  if (taken != nullptr) backlog_->absorb(*taken);
  return count;
}

std::size_t collect(const Evidence& evidence) {
  if (stopped) return 0;
  std::size_t count = 0;
  guarded([&] {
    const auto watches = process_local<ActiveWatches>().choose(evidence);
    if (watches.empty()) return;
    const Nanoseconds begin = host_now();
    for (const auto& watch : watches) count += watch->collect(evidence);
    if (count > 0) emit(begin, trace::Collection{static_cast<trace::Unsigned>(host_now() - begin)});
  });
  return count;
}

void collect_before_wait(ThreadState& thread) { thread.collected_before_wait = thread.waits_long ? collect() : 0; }

void collect_after_wait(const Passage& call, const Evidence& evidence) {
  const std::size_t count = collect(evidence) + std::exchange(call.thread.collected_before_wait, 0);
  if (count >= kCommandsToJudgeAWait)
    call.thread.waits_long = call.end - call.begin >= static_cast<Nanoseconds>(count) * kLongWaitPerCommand;
}

void stop_collecting() {
  collect_at_exit();  // The loader may shut down before our exit handler runs.
  stopped = true;
}

}  // namespace kernlap::capture

void kernlap_capture_collect() noexcept {
  kernlap::capture::collect({.every_queue = true, .thorough = true, .flush = true});
}
