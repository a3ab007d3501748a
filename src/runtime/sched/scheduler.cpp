#include "kernlap/scheduler.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/clock.hpp"
#include "base/fork_safety.hpp"
#include "base/text.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/scope/scope_stack.hpp"

namespace kernlap {

/// Outlives the scheduler, for tasks that are still waiting.
struct Scheduler::Shared {
  std::atomic<bool> attached{true};
  std::condition_variable idle;
  Scheduler* scheduler = nullptr;  ///< Null once it has closed.
  std::size_t users = 0;           ///< Calls of post, and jobs, that have not ended.
  unsigned generation = fork_safety::generation();

  /// What a task runs under; all 0 if it is not to be recorded.
  KernlapTask describe(std::string_view name, std::uint64_t scope) const {
    static constinit std::atomic<std::uint64_t> last_id{0};
    if (!attached || !capture::is_recording()) return {};
    return {.id = ++last_id, .scope = scope, .name = kernlap_capture_label(0, name.data(), name.size())};
  }

  /// In the child of a fork, the threads that were counted are gone.
  std::unique_lock<std::mutex> lock() {
    std::unique_lock held(fork_safety::mutex_for(this));
    if (generation != fork_safety::generation()) {
      generation = fork_safety::generation();
      users = 0;
      std::construct_at(&idle);
    }
    return held;
  }

  /// For a user that was counted in the generation `entered`.
  void leave(unsigned entered) {
    const std::unique_lock held = lock();
    if (entered == generation && --users == 0) idle.notify_all();
  }
};

namespace {

/// Records its own lifetime, so that work which throws keeps its record.
class TaskTimer {
 public:
  TaskTimer(const KernlapTask& task, std::uint64_t piece) : task_(task) {
    task_.piece = piece;
    if (task_.id != 0) task_.begin = host_now();
  }
  TaskTimer(const TaskTimer&) = delete;
  TaskTimer& operator=(const TaskTimer&) = delete;
  ~TaskTimer() {
    if (task_.id == 0) return;
    task_.end = host_now();
    kernlap_capture_task(&task_);
  }

 private:
  KernlapTask task_;
};

struct Task {
  std::string name;
  std::function<void()> work;
  std::uint64_t scope = 0;
  UserEvent done;

  /// Why it failed, or nothing.
  std::string run(const KernlapTask& description) const {
    try {
      const Scope resumed = ScopeStack::resume(scope);
      const TaskTimer timer(description, 0);
      work();  // It is destroyed only with the task, because it may hold the last reference to the scheduler.
      return {};
    } catch (...) {
      return "the task '" + name + "' failed: " + describe_current_exception();
    }
  }
};

}  // namespace

Scheduler::Scheduler() : shared_(std::make_shared<Shared>()) { shared_->scheduler = this; }

Scheduler::~Scheduler() { close(); }

void Scheduler::close() {
  std::unique_lock lock = shared_->lock();
  shared_->scheduler = nullptr;
  shared_->idle.wait(lock, [&] { return shared_->users == 0; });
}

void Scheduler::attach() { shared_->attached = true; }

void Scheduler::detach() { shared_->attached = false; }

void Scheduler::run_pieces(std::string_view name, std::size_t count, const std::function<void(std::size_t)>& piece) {
  const std::uint64_t scope = ScopeStack::current();
  const KernlapTask description = shared_->describe(name, scope);
  const TaskTimer whole(description, 0);
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto guarded_piece = [&](std::size_t index) {
    if (failed.load(std::memory_order_relaxed)) return;
    try {
      const Scope resumed = ScopeStack::resume(scope);
      const TaskTimer timer(description, index + 1);
      piece(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  if (count > 0) execute(count, std::cref(guarded_piece));
  if (failure) std::rethrow_exception(failure);
}

void Scheduler::parallel_for(std::string_view name, std::size_t count,
                             const std::function<void(std::size_t, std::size_t)>& body, Split split) {
  const std::size_t threads = std::max(thread_count(), 1U);
  if (split.grain == 0) {
    const std::size_t pieces = std::min(threads, count);
    const auto boundary = [&](std::size_t piece) { return piece * (count / pieces) + std::min(piece, count % pieces); };
    return run_pieces(name, pieces, [&](std::size_t piece) { body(boundary(piece), boundary(piece + 1)); });
  }
  const std::size_t grains = count / split.grain + (count % split.grain != 0 ? 1 : 0);
  std::atomic<std::size_t> next{0};
  run_pieces(name, std::min(threads, grains), [&](std::size_t) {
    try {
      for (std::size_t grain = next++; grain < grains; grain = next++) {
        const std::size_t begin = grain * split.grain;
        body(begin, begin + std::min(split.grain, count - begin));
      }
    } catch (...) {
      next = grains;
      throw;
    }
  });
}

void Scheduler::run(std::string_view tag, const std::vector<std::function<void()>>& workloads) {
  run_pieces(tag, workloads.size(), [&](std::size_t index) { workloads[index](); });
}

Event Scheduler::submit(std::string name, std::function<void()> task, const std::vector<Event>& after) {
  if (!task) throw Error("the task '" + name + "' is empty");
  auto pending = std::make_shared<Task>(Task{std::move(name), std::move(task), ScopeStack::current(), {}});
  Event done = pending->done.event();
  const Event gate = when_all(after);
  gate.on_done([shared = shared_, pending, gate](Event::State outcome) {
    if (outcome == Event::State::failed) return pending->done.fail(gate.error());
    std::unique_lock lock = shared->lock();
    const unsigned entered = shared->generation;
    Scheduler* scheduler = shared->scheduler;
    if (scheduler != nullptr) shared->users += 2;
    lock.unlock();
    if (scheduler == nullptr)
      return pending->done.fail("the scheduler was destroyed before the task '" + pending->name + "' could run");
    try {
      scheduler->post([shared, pending, entered] {
        std::string failure = pending->run(shared->describe(pending->name, pending->scope));
        shared->leave(entered);  // First, because whoever waits for the event may destroy the scheduler.
        failure.empty() ? pending->done.set() : pending->done.fail(std::move(failure));
      });
    } catch (...) {
      shared->leave(entered);
      pending->done.fail("the task '" + pending->name + "' could not be posted: " + describe_current_exception());
    }
    shared->leave(entered);
  });
  return done;
}

}  // namespace kernlap
