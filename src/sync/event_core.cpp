#include "sync/event_core.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/query.hpp"
#include "capture/library_interface.hpp"
#include "cl/status.hpp"
#include "sync/completion_thread.hpp"
#include "sync/run_queue.hpp"

namespace kernlap::detail {
namespace {

/// Below this depth of nesting, refresh() activates instead of recursing.
constexpr unsigned kMaxRefreshDepth = 64;

}  // namespace

/// Keeps the memory of dead cores. A core is recycled only when its last handle has gone, so none can see a later use.
class EventCore::Pool {
 public:
  static EventCore* take() {
    {
      const std::lock_guard lock(mutex);
      if (first != nullptr) {
        --size;
        return std::exchange(first, first->next_);
      }
    }
    return new EventCore;
  }

  static void give(EventCore* core) {
    std::destroy_at(core);
    std::construct_at(core);
    {
      const std::lock_guard lock(mutex);
      if (size < kCapacity) {
        ++size;
        core->next_ = std::exchange(first, core);
        return;
      }
    }
    delete core;
  }

 private:
  static constexpr std::size_t kCapacity = 4096;
  static inline constinit std::mutex mutex;
  static inline constinit EventCore* first = nullptr;
  static inline constinit std::size_t size = 0;
};

Event EventCore::make(Kind kind) {
  Event event;
  event.core_ = Pool::take();
  event.core_->kind_ = kind;
  return event;
}

Event EventCore::make_user() {
  Event event = make(Kind::user);
  event.core_->created_ = host_now();
  return event;
}

Event EventCore::make_device(Handle<cl_event> event, std::string name, std::vector<Event> causes) {
  Event result = make(Kind::device);
  result.core_->device_ = std::move(event);
  result.core_->name_ = std::move(name);
  result.core_->causes_ = std::move(causes);
  return result;
}

Event EventCore::make_group() { return make(Kind::group); }

Event EventCore::make_failed(std::string reason) {
  Event event = make(Kind::user);
  event.core_->finish(std::move(reason));
  return event;
}

Event EventCore::share() {
  retain();
  Event event;
  event.core_ = this;
  return event;
}

void EventCore::release() {
  if (references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  // A loop, because a chain of groups or causes can be longer than the stack is deep.
  next_ = nullptr;
  for (EventCore* dead = this; dead != nullptr;) {
    EventCore* core = std::exchange(dead, dead->next_);
    for (std::vector<Event>* parts : {&core->members_, &core->causes_}) {
      for (Event& part : *parts) {
        EventCore* held = std::exchange(part.core_, nullptr);
        if (held != nullptr && held->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
          held->next_ = std::exchange(dead, held);
        }
      }
    }
    Pool::give(core);
  }
}

void EventCore::set_members(std::vector<Event> members) {
  {
    const std::lock_guard lock(mutex_);
    if (has_members_) return;
    members_ = std::move(members);
    has_members_.store(true, std::memory_order_release);
    if (!active_) return;
  }
  run_soon([self = share()] { self.core_->subscribe_to_members(); });
  run_due_jobs();
}

void EventCore::finish(std::string error) {
  const Nanoseconds now = kind_ == Kind::user ? host_now() : 0;
  const State outcome = error.empty() ? State::complete : State::failed;
  std::vector<Handler> handlers;
  std::vector<Event> causes;
  {
    const std::lock_guard lock(mutex_);
    if (state() != State::pending) return;
    if (outcome == State::failed) error_ = std::move(error);
    finished_ = now;
    handlers.swap(handlers_);
    causes.swap(causes_);
    state_.store(outcome, std::memory_order_release);
    if (sleepers_ > 0) done_.notify_all();
  }
  if (handlers.empty()) return;
  for (Handler& handler : handlers) run_soon([due = std::move(handler), outcome] { due(outcome); });
  run_due_jobs();
}

EventCore::State EventCore::refresh(bool flush, unsigned depth) {
  if (state() != State::pending || kind_ == Kind::user) return state();
  if (kind_ == Kind::device) {
    refresh_device(flush, depth);
  } else if (depth < kMaxRefreshDepth) {
    refresh_group(flush, depth);
  } else {
    activate();
  }
  return state();
}

void EventCore::refresh_device(bool flush, unsigned depth) {
  cl_int status = CL_QUEUED;
  const cl_int error = capture::unrecorded([&] {
    return clGetEventInfo(device_.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  });
  if (error != CL_SUCCESS) status = error;
  if (status == CL_COMPLETE) return finish();
  if (status > CL_COMPLETE) {
    if (!flush || flushed_.exchange(true)) return;
    if (auto* queue = query<cl_command_queue>(clGetEventInfo, device_.get(), CL_EVENT_COMMAND_QUEUE)) clFlush(queue);
    return;
  }

  std::unique_lock lock(mutex_);
  const std::vector<Event> causes = causes_;
  lock.unlock();
  for (const Event& cause : causes) {
    if (depth < kMaxRefreshDepth && cause.core_->refresh(false, depth + 1) == State::failed)
      return finish(cause.core_->error_);
  }
  finish((name_.empty() ? "an OpenCL command" : name_) + " failed: " + describe_status(status));
}

void EventCore::refresh_group(bool flush, unsigned depth) {
  if (!has_members_.load(std::memory_order_acquire)) return;
  std::size_t seen = members_seen_done_;
  for (; seen < members_.size(); ++seen) {
    EventCore* member = members_[seen].core_;
    if (member != nullptr && member->refresh(flush, depth + 1) == State::pending) break;
  }
  members_seen_done_ = seen;
  if (seen == members_.size()) finish_group();
}

void EventCore::finish_group() {
  const auto failed = std::ranges::find_if(
      members_, [](const Event& member) { return member.core_ != nullptr && member.core_->state() == State::failed; });
  finish(failed != members_.end() ? failed->core_->error_ : std::string());
}

void EventCore::add_handler(Handler handler) {
  if (state() == State::pending) {
    std::unique_lock lock(mutex_);
    if (state() == State::pending) {
      handlers_.push_back(std::move(handler));
      lock.unlock();
      return activate();
    }
  }
  run_soon([due = std::move(handler), outcome = state()] { due(outcome); });
  run_due_jobs();
}

void EventCore::activate() {
  if (kind_ == Kind::user) return;
  {
    const std::lock_guard lock(mutex_);
    // A group without members is activated again when it gets them.
    if (std::exchange(active_, true) || (kind_ == Kind::group && !has_members_)) return;
  }
  if (kind_ == Kind::device) {
    if (refresh(true) == State::pending) watch(share());
    return;
  }
  run_soon([self = share()] { self.core_->subscribe_to_members(); });
  run_due_jobs();
}

void EventCore::subscribe_to_members() {
  members_awaited_ = members_.size();
  const Handler count_down = [self = share()](State) {
    if (--self.core_->members_awaited_ == 0) self.core_->finish_group();
  };
  for (const Event& member : members_) {
    if (member.core_ != nullptr) {
      member.core_->add_handler(count_down);
    } else {
      count_down(State::complete);
    }
  }
}

bool EventCore::wait_until(Deadline deadline) {
  if (state() != State::pending) return true;
  if (kind_ == Kind::device && deadline == Deadline::max() && !on_completion_thread()) {
    // The command may be behind something that one of this thread's jobs sets off.
    while (run_one_job()) {
    }
    cl_event event = device_.get();
    clWaitForEvents(1, &event);
  }
  if (refresh(true) != State::pending) return true;
  if (std::chrono::steady_clock::now() >= deadline) return false;
  activate();
  return sleep_until(deadline);
}

bool EventCore::sleep_until(Deadline deadline) {
  using Clock = std::chrono::steady_clock;
  const auto done = [this] { return state() != State::pending; };
  while (!done()) {
    if (run_one_job()) continue;
    if (Clock::now() >= deadline) return false;
    // A handler that waits on the completion thread keeps it polling, or the wait might never end.
    const Deadline wake = on_completion_thread() ? std::min(deadline, Clock::now() + poll_watched()) : deadline;
    if (run_one_job()) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    if (wake == Deadline::max()) {
      done_.wait(lock, done);
    } else {
      done_.wait_until(lock, wake, done);
    }
    --sleepers_;
  }
  return true;
}

void visit_parts(const Event& event, const std::function<bool(const Event&, EventCore&)>& visit) {
  std::unordered_set<const EventCore*> seen;
  for (std::vector<const Event*> todo{&event}; !todo.empty();) {
    const Event& part = *todo.back();
    todo.pop_back();
    EventCore* core = EventCore::of(part);
    if (core == nullptr || !seen.insert(core).second || !visit(part, *core)) continue;
    for (const Event& member : core->members()) todo.push_back(&member);
  }
}

}  // namespace kernlap::detail
