#include "runtime/sync/run_queue.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/fork_safety.hpp"
#include "runtime/scope/scope_stack.hpp"

namespace kernlap::detail {
namespace {

using namespace std::chrono_literals;
using JobList = std::deque<std::function<void()>>;

/// How long a handler may wait before those behind it go to another thread.
constexpr std::chrono::nanoseconds kPatience = 10ms;
/// When this many handlers in a row wait for the host, one further back is the likeliest to release them. The shorter
/// patience reaches the 5,000th in seconds, and still starts few threads for a wait that ends soon by itself.
constexpr unsigned kLongLine = 32;
constexpr std::chrono::nanoseconds kPatienceInLongLine = 500us;

/// Under `ulimit -v`, stacks of the usual 8 MB would use up the address space, so further helpers get small ones.
constexpr int kMostFullStacks = 256;
constexpr std::size_t kSmallStack = 512 << 10;
constinit std::atomic<int> helper_count{0};

struct Helper {
  pthread_t thread;
  unsigned generation = fork_safety::generation();
};

struct Jobs {
  JobList ours;
  JobList users;
  std::vector<Helper> helpers;
  std::chrono::nanoseconds waited{0};  ///< By the running job, while others were behind it.
  unsigned stuck_ahead = 0;            ///< The jobs just before the running one that each handed the rest on.
};

// A plain pointer, set only while there are jobs, so that events work in the destructors of statics and thread locals.
constinit thread_local Jobs* jobs = nullptr;
constinit thread_local bool held = false;

void call(const std::function<void()>& job) {
  try {
    // Which thread runs a handler is chance, so that thread's scope must not claim the handler's work.
    const Scope outside = ScopeStack::resume(0);
    job();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the documented policy for handlers.
  }
}

/// Jobs must be held, also while this one is destroyed: what it captured may fail further events.
void run_first(JobList& list) {
  const std::function<void()> job = std::move(list.front());
  list.pop_front();
  call(job);
}

void* help(void* taken) {
  jobs = static_cast<Jobs*>(taken);
  run_due_jobs();
  --helper_count;
  return nullptr;
}

bool is_address_space_limited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/// Empty if the system has no thread to give. Otherwise the thread owns `taken`.
std::optional<pthread_t> start_helper(Jobs* taken) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (++helper_count > kMostFullStacks && is_address_space_limited())
    pthread_attr_setstacksize(&attributes, kSmallStack);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, help, taken) == 0;
  pthread_attr_destroy(&attributes);
  if (started) return thread;
  --helper_count;
  return std::nullopt;
}

/// If no thread can be had, the jobs stay here, for another try.
void hand_off_jobs(bool join) {
  auto* taken = new Jobs{.stuck_ahead = jobs->stuck_ahead + 1};
  taken->users.swap(jobs->users);
  const std::optional<pthread_t> thread = start_helper(taken);
  if (!thread) {
    jobs->users.swap(taken->users);
    delete taken;
  } else if (join) {
    jobs->helpers.push_back({*thread});
  } else {
    pthread_detach(*thread);
  }
}

}  // namespace

void run_soon(JobKind kind, std::function<void()> job) {
  if (jobs == nullptr) jobs = new Jobs;
  (kind == JobKind::ours ? jobs->ours : jobs->users).push_back(std::move(job));
}

bool has_jobs() { return jobs != nullptr && !(jobs->ours.empty() && jobs->users.empty()); }

void run_due_jobs() {
  if (held || jobs == nullptr) return;
  held = true;
  while (has_jobs()) {
    run_first(jobs->ours.empty() ? jobs->users : jobs->ours);
    jobs->waited = 0ns;
    jobs->stuck_ahead = 0;
  }
  held = false;
  const std::unique_ptr<Jobs> done(std::exchange(jobs, nullptr));
  for (const Helper& helper : done->helpers) {
    if (helper.generation == fork_safety::generation()) pthread_join(helper.thread, nullptr);
  }
}

void run_our_jobs() {
  while (jobs != nullptr && !jobs->ours.empty()) run_first(jobs->ours);
}

std::optional<std::chrono::nanoseconds> note_wait(std::chrono::nanoseconds time, Awaited awaited, bool join) {
  if (jobs == nullptr || jobs->users.empty()) return std::nullopt;
  const bool is_hurried = awaited == Awaited::host && jobs->stuck_ahead >= kLongLine;
  const std::chrono::nanoseconds patience = is_hurried ? kPatienceInLongLine : kPatience;
  jobs->waited += time;
  if (jobs->waited < patience) return patience - jobs->waited;
  hand_off_jobs(join);
  return jobs->users.empty() ? std::nullopt : std::optional(kPatience);
}

void run_now(const std::function<void()>& job) {
  const HoldJobs hold;
  call(job);
}

HoldJobs::HoldJobs() : was_held_(std::exchange(held, true)) {}

HoldJobs::~HoldJobs() {
  held = was_held_;
  run_due_jobs();
}

}  // namespace kernlap::detail
