// Each thread's list of handlers that are due. Running them from a loop, not from inside each other, keeps the stack
// flat however long a chain of events is, and lets a handler that waits run those behind it.
#pragma once

#include <functional>

namespace kernlap::detail {

void run_soon(std::function<void()> job);

/// Runs this thread's jobs, unless it is inside one already: then they run when that returns or waits.
void run_due_jobs();

/// Runs one of this thread's jobs, even from inside another. False if there was none.
bool run_one_job();

bool has_jobs();

/// Runs `job` at once, under the same rules as the others.
void run_now(const std::function<void()>& job);

/// Puts off this thread's jobs until it ends.
class HoldJobs {
 public:
  HoldJobs();
  HoldJobs(const HoldJobs&) = delete;
  HoldJobs& operator=(const HoldJobs&) = delete;
  ~HoldJobs();

 private:
  bool was_held_;
};

}  // namespace kernlap::detail
