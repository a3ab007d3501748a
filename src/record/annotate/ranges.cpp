#include "record/annotate/ranges.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "record/annotate/guest.hpp"
#include "record/annotate/names.hpp"
#include "record/capture/library_interface.hpp"
#include "record/capture/process_local.hpp"

namespace kernlap::annotate {
namespace {

constexpr std::size_t kMostOpen = 256;

/// Once started ranges have crossed, they are requests that overlap, and not parts of each other. New ones then stay
/// out of each other's paths, which would grow with their number. The reader does the same for the earlier ones.
constinit std::atomic<bool> started_ranges_overlap{false};

struct Range {
  RangeKey key;
  const Path* path = nullptr;  ///< Null for a borrowed scope.
  std::uint64_t label = 0;
  Nanoseconds begin = 0;
  Owner owner{};
  std::uint64_t tag = 0;
};

/// Its lock is contended only when another thread ends one of its ranges.
struct ThreadRanges {
  std::mutex mutex;
  std::vector<Range> open;
  PathCache paths;
  std::size_t pushes_left_out = 0;
  unsigned generation = capture::fork_generation;
  // A copy of the last of `open`, so that an enqueue takes no lock.
  std::atomic<std::uint64_t> top_label{0};
  std::atomic<Nanoseconds> top_begin{0};

  void publish() {
    top_label.store(open.empty() ? 0 : open.back().label, std::memory_order_relaxed);
    top_begin.store(open.empty() ? 0 : open.back().begin, std::memory_order_relaxed);
  }

  void place(Range& range, std::uint64_t parent, std::string_view name) {
    range.path = &paths.find(parent, name);
    range.label = range.path->label;
  }

  /// For a range at `position` in `open`, which began in the scope `around`.
  std::uint64_t parent_for(RangeKey key, std::uint64_t around, std::vector<Range>::const_iterator position) const {
    if (key.id == 0 || !started_ranges_overlap) return around;
    for (; position != open.begin() && position[-1].key.id != 0 && position[-1].label == around; --position)
      around = position[-1].path->parent;
    return around;
  }

  /// Ends the innermost range with this key, and records its span. False if there is none.
  bool take(RangeKey key, Nanoseconds now) {
    const std::lock_guard lock(mutex);
    if (key.id == 0 && pushes_left_out > 0) {
      --pushes_left_out;
      return true;
    }
    const auto found = std::find_if(open.rbegin(), open.rend(), [&](const Range& range) { return range.key == key; });
    if (found == open.rend()) return false;
    const Range taken = *found;
    auto above = open.erase(std::prev(found.base()));
    if (taken.path != nullptr) {
      kernlap_capture_span(taken.label, taken.begin, std::max(now, taken.begin));
      // Those that outlast it move up, or the paths of overlapping ranges would grow for ever.
      for (std::uint64_t old = taken.label, parent = taken.path->parent;
           above != open.end() && above->path != nullptr && above->path->parent == old; ++above) {
        if (key.id != 0 && above->key.id != 0) started_ranges_overlap = true;
        old = above->label;
        place(*above, parent_for(above->key, parent, above), above->path->name);
        parent = above->label;
      }
    }
    publish();
    return true;
  }

  void warn_of_open() {
    const std::lock_guard lock(mutex);
    const auto left = std::ranges::find(open, Owner::program, &Range::owner);
    if (left != open.end()) warn(Problem::never_ended, left->path->name);
  }
};

struct AllThreads {
  std::mutex mutex;
  std::list<ThreadRanges> threads;
  /// Those of threads that ended with ranges which another may yet end.
  std::list<ThreadRanges> orphans;
  std::atomic<bool> any_left_out{false};
};

constinit thread_local ThreadRanges* own_ranges = nullptr;
constinit std::atomic<bool> ranges_started{false};
pthread_key_t thread_end_key;

ThreadRanges& ranges_of_this_thread() {
  if (own_ranges != nullptr && own_ranges->generation == capture::fork_generation) [[likely]] {
    return *own_ranges;
  }
  auto& all = capture::process_local<AllThreads>();
  const std::lock_guard lock(all.mutex);
  ThreadRanges& fresh = all.threads.emplace_back();
  if (const ThreadRanges* before_fork = std::exchange(own_ranges, &fresh)) {
    // The child has a file of its own, which must define these labels again. It need not end its parent's ranges.
    fresh.pushes_left_out = before_fork->pushes_left_out;
    std::uint64_t parent = 0;
    for (const Range& inherited : before_fork->open) {
      Range& range = fresh.open.emplace_back(Range{inherited.key, nullptr, parent, host_now(), Owner::runtime});
      if (inherited.path != nullptr) fresh.place(range, parent, inherited.path->name);
      parent = range.label;
    }
    fresh.publish();
  }
  pthread_setspecific(thread_end_key, &fresh);
  return fresh;
}

KernlapRange innermost_range() noexcept {
  if (own_ranges == nullptr) return {};
  if (own_ranges->generation != capture::fork_generation) quietly(ranges_of_this_thread);
  return {own_ranges->top_label.load(std::memory_order_relaxed), own_ranges->top_begin.load(std::memory_order_relaxed)};
}

void retire_thread(void* /*unused*/) {
  quietly([] {
    const ThreadRanges* ended = std::exchange(own_ranges, nullptr);
    auto& all = capture::process_local<AllThreads>();
    const std::lock_guard lock(all.mutex);
    const auto entry = std::ranges::find_if(all.threads, [&](const ThreadRanges& other) { return &other == ended; });
    if (entry == all.threads.end()) return;
    all.orphans.splice(all.orphans.end(), all.threads, entry);
    all.orphans.remove_if([&](ThreadRanges& orphan) {
      const bool may_be_ended = std::ranges::any_of(orphan.open, [](const Range& range) { return range.key.id != 0; });
      if (may_be_ended && (all.orphans.size() <= kMostOpen || &orphan != &all.orphans.front())) return false;
      orphan.warn_of_open();
      return true;
    });
  });
}

void end_range_of_other_thread(RangeKey key, Nanoseconds now) {
  auto& all = capture::process_local<AllThreads>();
  const std::lock_guard lock(all.mutex);
  for (auto* threads : {&all.threads, &all.orphans}) {
    for (ThreadRanges& thread : *threads) {
      if (thread.take(key, now)) return;
    }
  }
  if (!all.any_left_out) warn(Problem::extra_end);
}

/// Adds a range for `fill` to complete, unless too many are open.
template <class Fill>
void add_range(RangeKey key, Owner owner, std::string_view name, Fill fill) {
  ThreadRanges& thread = ranges_of_this_thread();
  const std::lock_guard lock(thread.mutex);
  if (thread.open.size() >= kMostOpen || (key.id == 0 && thread.pushes_left_out > 0)) {
    if (key.id == 0) ++thread.pushes_left_out;
    capture::process_local<AllThreads>().any_left_out = true;
    return warn(Problem::too_deep, name);
  }
  Range range{.key = key, .owner = owner};
  fill(thread, range);
  range.begin = host_now();
  if (key.id != 0 && kernlap_capture_range_start != nullptr) kernlap_capture_range_start(range.label, range.begin);
  thread.open.push_back(range);
  thread.publish();
}

/// Runs before the recorder's own, which this library depends on.
[[gnu::destructor]] void warn_of_ranges_left_open() {
  if (!ranges_started) return;
  quietly([] {
    auto& all = capture::process_local<AllThreads>();
    // exit() may have come from a signal handler, on a thread that holds a lock.
    const std::unique_lock lock(all.mutex, std::try_to_lock);
    if (!lock) return;
    if (own_ranges != nullptr && !std::unique_lock(own_ranges->mutex, std::try_to_lock)) return;
    for (auto* threads : {&all.threads, &all.orphans}) std::ranges::for_each(*threads, &ThreadRanges::warn_of_open);
  });
}

}  // namespace

void start_ranges() {
  pthread_key_create(&thread_end_key, retire_thread);
  ranges_started = true;
  kernlap_capture_annotate(innermost_range);
}

void begin_range(RangeKey key, std::string_view name, Owner owner, std::uint64_t tag) noexcept {
  quietly([&] {
    const std::uint64_t parent = kernlap_capture_scope();
    add_range(key, owner, name, [&](ThreadRanges& thread, Range& range) {
      range.tag = tag;
      thread.place(range, thread.parent_for(key, parent, thread.open.end()), name);
    });
  });
}

void borrow_scope(RangeKey key, std::uint64_t label) noexcept {
  quietly([&] { add_range(key, Owner::runtime, {}, [&](ThreadRanges&, Range& range) { range.label = label; }); });
}

void end_range(RangeKey key) noexcept {
  quietly([&] {
    const Nanoseconds now = host_now();
    if (ranges_of_this_thread().take(key, now)) return;
    key.id != 0 ? end_range_of_other_thread(key, now) : warn(Problem::extra_end);
  });
}

void rename_range(const void* domain, std::uint64_t tag, std::string_view name) noexcept {
  quietly([&] {
    ThreadRanges& thread = ranges_of_this_thread();
    const std::lock_guard lock(thread.mutex);
    if (thread.open.empty() || thread.pushes_left_out > 0) return;
    Range& range = thread.open.back();
    if (range.key.domain != domain || range.path == nullptr || (tag != 0 && tag != range.tag)) return;
    thread.place(range, range.path->parent, name);
    thread.publish();
  });
}

std::string_view innermost_name() noexcept {
  std::string_view name;
  quietly([&] {
    ThreadRanges& thread = ranges_of_this_thread();
    const std::lock_guard lock(thread.mutex);
    if (!thread.open.empty() && thread.open.back().path != nullptr) name = thread.open.back().path->name;
  });
  return name;
}

}  // namespace kernlap::annotate
