#include "runtime/sync/run_queue.hpp"

#include <atomic>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/scope/scope_stack.hpp"

namespace kernlap::detail {
namespace {

using JobList = std::deque<std::function<void()>>;

struct Jobs {
  JobList ours;
  JobList users;
  std::vector<std::jthread> helpers;
};

// A plain pointer, set only while there are jobs, so that events work in the destructors of statics and thread locals.
constinit thread_local Jobs* jobs = nullptr;
constinit thread_local bool held = false;

/// So that thousands of handlers which wait for one long kernel do not get a thread each.
constexpr int kMaxHelpers = 256;
constinit std::atomic<int> helpers{0};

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

}  // namespace

void run_soon(JobKind kind, std::function<void()> job) {
  if (jobs == nullptr) jobs = new Jobs;
  (kind == JobKind::ours ? jobs->ours : jobs->users).push_back(std::move(job));
}

bool has_jobs() { return jobs != nullptr && !(jobs->ours.empty() && jobs->users.empty()); }

void run_due_jobs() {
  if (held || jobs == nullptr) return;
  held = true;
  while (has_jobs()) run_first(jobs->ours.empty() ? jobs->users : jobs->ours);
  held = false;
  delete std::exchange(jobs, nullptr);
}

void run_our_jobs() {
  while (jobs != nullptr && !jobs->ours.empty()) run_first(jobs->ours);
}

void hand_off_jobs(bool join) {
  if (jobs == nullptr || jobs->users.empty() || helpers >= kMaxHelpers) return;
  ++helpers;
  std::jthread helper([taken = std::exchange(jobs->users, {})]() mutable {
    jobs = new Jobs{.users = std::move(taken)};
    run_due_jobs();
    --helpers;
  });
  if (join) {
    jobs->helpers.push_back(std::move(helper));
  } else {
    helper.detach();
  }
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
