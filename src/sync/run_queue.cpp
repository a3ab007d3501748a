#include "sync/run_queue.hpp"

#include <deque>
#include <utility>

#include "scope/scope_stack.hpp"

namespace kernlap::detail {
namespace {

// A plain pointer, set only while there are jobs, so that events work in the destructors of statics and thread locals.
constinit thread_local std::deque<std::function<void()>>* jobs = nullptr;
constinit thread_local bool held = false;

void call(const std::function<void()>& job) {
  try {
    // Which thread runs a handler is chance, so that thread's scope must not claim the handler's work.
    const Scope outside = ScopeStack::resume(0);
    job();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the documented policy for handlers.
  }
}

}  // namespace

void run_soon(std::function<void()> job) {
  if (jobs == nullptr) jobs = new std::deque<std::function<void()>>;
  jobs->push_back(std::move(job));
}

bool has_jobs() { return jobs != nullptr; }

bool run_one_job() {
  if (jobs == nullptr) return false;
  const bool was_held = std::exchange(held, true);
  {
    // Destroyed while jobs are held, because what it captured may fail further events.
    const std::function<void()> job = std::move(jobs->front());
    jobs->pop_front();
    if (jobs->empty()) delete std::exchange(jobs, nullptr);
    call(job);
  }
  held = was_held;
  return true;
}

void run_due_jobs() {
  while (!held && run_one_job()) {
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
