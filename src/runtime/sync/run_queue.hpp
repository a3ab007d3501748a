// Each thread's list of handlers that are due. Running them from a loop, not from inside each other, keeps the stack
// flat however long a chain of events is.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

namespace kernlap::detail {

/// Our own jobs never block. A user's may, so it must not run on top of another that is waiting: it might wait for it.
enum class JobKind : std::uint8_t { ours, users };

void run_soon(JobKind kind, std::function<void()> job);

/// Runs this thread's jobs, unless they are held or it is inside one: then they run when that ends.
void run_due_jobs();

/// For a job that is waiting: runs our own jobs.
void run_our_jobs();

enum class Awaited : std::uint8_t { host, device };

/// For a job that has waited for a further `time`. Once it has waited long, the jobs behind it go to a new thread, in
/// case it is waiting for one of them. With `join`, this thread waits for that one when it has nothing more to run.
/// Returns how soon to call again; empty if no job is behind it.
std::optional<std::chrono::nanoseconds> note_wait(std::chrono::nanoseconds time, Awaited awaited, bool join);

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
