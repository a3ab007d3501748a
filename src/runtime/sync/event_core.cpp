#include "runtime/sync/event_core.hpp"

#include <algorithm>
#include <array>

#include "base/query.hpp"
#include "base/status.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/sync/completion_thread.hpp"
#include "runtime/sync/event_graph.hpp"

namespace kernlap::detail {
namespace {

/// Below this depth of nesting, refresh() activates instead of recursing.
constexpr unsigned kMaxRefreshDepth = 64;

}  // namespace

/// Keeps dead cores for reuse. A core is recycled only when its last handle has gone, so none can see a later use.
/// Each thread has a few to itself, and the rest are shared, for events that are made on one thread and end on another.
class EventCore::Pool {
 public:
  static EventCore* take() {
    if (own.first != nullptr) return own.pop();
    const std::lock_guard lock(fork_safety::mutex_for(&shared));
    return shared.first != nullptr ? shared.pop() : new EventCore;
  }

  static void give(EventCore* core) {
    if (core->kind_ == Kind::user && (core->word_.load(std::memory_order_relaxed) & kLockedBit) == 0) {
      // Nothing but its word was ever used.
      core->word_.store(0, std::memory_order_relaxed);
      core->references_.store(1, std::memory_order_relaxed);
    } else {
      std::destroy_at(core);
      std::construct_at(core);
    }
    if (own.room > 0) return own.push(core);
    if (!std::exchange(own_is_set_up, true)) {
      thread_local const Closer closer;
      own.room = kOwnCapacity;
    }
    share(core);
  }

 private:
  struct List {
    EventCore* first;
    std::size_t room;

    void push(EventCore* core) {
      --room;
      core->next_ = std::exchange(first, core);
    }
    EventCore* pop() {
      ++room;
      return std::exchange(first, first->next_);
    }
  };

  /// Hands on an ending thread's cores.
  struct Closer {
    ~Closer() {
      while (own.first != nullptr) share(own.pop());
      own.room = 0;
    }
  };

  static void share(EventCore* core) {
    const std::lock_guard lock(fork_safety::mutex_for(&shared));
    if (shared.room > 0) return shared.push(core);
    delete core;
  }

  static constexpr std::size_t kOwnCapacity = 32;
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local List own{};
  static inline constinit thread_local bool own_is_set_up = false;
  static inline constinit List shared{nullptr, 4096};
};

Event EventCore::make(Kind kind) {
  Event event;
  event.core_ = Pool::take();
  event.core_->kind_ = kind;
  return event;
}

Event EventCore::make_user() {
  Event event = make(Kind::user);
  event.core_->created_ = ticks_now();
  return event;
}

Event EventCore::make_device(Handle<cl_event> event, std::string name, std::vector<Event> causes) {
  Event result = make(Kind::device);
  result.core_->created_ = ticks_now();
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

Event EventCore::make_stretch(std::shared_ptr<const Handle<cl_event>> first, Event last) {
  Event stretch = make_group();
  stretch.core_->first_command_ = std::move(first);
  stretch.core_->set_members({std::move(last)});
  return stretch;
}

Event EventCore::make_checked(Event work, Event evidence, std::function<std::string()> check) {
  Event group = make_group();
  group.core_->check_ = std::make_unique<const std::function<std::string()>>(std::move(check));
  group.core_->set_members({std::move(work), std::move(evidence)});
  return group;
}

Event EventCore::share() {
  retain();
  Event event;
  event.core_ = this;
  return event;
}

void EventCore::release() {
  // The only holder cannot be racing with anyone.
  if (references_.load(std::memory_order_acquire) != 1 && references_.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  if (kind_ == Kind::user) return Pool::give(this);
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
  for (const Event& member : members) {
    if (member.core_ != nullptr && member.core_->kind_ == Kind::group) member.core_->is_member_ = true;
  }
  {
    const std::lock_guard lock(mutex());
    if (has_members_) return;
    members_ = std::move(members);
    has_members_.store(true, std::memory_order_release);
    if (!active_) return;
  }
  run_soon(JobKind::ours, [self = share()] { self.core_->subscribe_to_members(); });
  run_due_jobs();
}

void EventCore::finish(std::string error) {
  const State outcome = error.empty() ? State::complete : State::failed;
  decltype(handlers_) handlers;
  std::vector<Event> causes;
  {
    const std::lock_guard lock(mutex());
    if (!pin_pending()) return;
    if (outcome == State::failed) error_ = std::move(error);
    handlers.swap(handlers_);
    causes.swap(causes_);
    word_.store(done_word(outcome) | kLockedBit, std::memory_order_release);
    forget_sleepers_of_parent();
    if (sleepers_ > 0) done_.notify_all();
  }
  if (handlers.empty()) return;
  for (auto& [kind, handler] : handlers) run_soon(kind, [due = std::move(handler), outcome] { due(outcome); });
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
  if (status == CL_COMPLETE) {
    // By the specification, only a wait makes the command's writes visible. This one has nothing to wait for.
    if (cl_event event = device_.get()) capture::unrecorded([&] { return clWaitForEvents(1, &event); });
    return finish();
  }
  if (status > CL_COMPLETE) {
    if (!flush || flushed_.exchange(true)) return;
    if (auto* queue = query<cl_command_queue>(clGetEventInfo, device_.get(), CL_EVENT_COMMAND_QUEUE)) clFlush(queue);
    return;
  }

  std::unique_lock lock(mutex());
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
  finish(failed != members_.end() ? failed->core_->error_ : check_ ? (*check_)() : std::string());
}

void EventCore::add_handler(JobKind kind, Handler handler) {
  if (state() == State::pending) {
    std::unique_lock lock(mutex());
    if (pin_pending()) {
      handlers_.emplace_back(kind, std::move(handler));
      lock.unlock();
      return activate();
    }
  }
  run_soon(kind, [due = std::move(handler), outcome = state()] { due(outcome); });
  run_due_jobs();
}

void EventCore::activate() {
  if (kind_ == Kind::user) return;
  {
    const std::lock_guard lock(mutex());
    // A group without members is activated again when it gets them.
    if (std::exchange(active_, true) || (kind_ == Kind::group && !has_members_)) return;
  }
  if (kind_ == Kind::device) {
    if (refresh(true) == State::pending) watch(share());
    return;
  }
  run_soon(JobKind::ours, [self = share()] { self.core_->subscribe_to_members(); });
  run_due_jobs();
}

void EventCore::subscribe_to_members() {
  members_awaited_ = members_.size();
  const Handler count_down = [self = share()](State) {
    if (--self.core_->members_awaited_ == 0) self.core_->finish_group();
  };
  for (const Event& member : members_) {
    if (member.core_ != nullptr) {
      member.core_->add_handler(JobKind::ours, count_down);
    } else {
      count_down(State::complete);
    }
  }
}

/// It wakes sooner than the completion thread would, and shows in a trace as a wait.
void EventCore::wait_in_driver() {
  const auto wait_for = [](const Event& /*part*/, EventCore& core) {
    cl_event event = core.device_.get();
    if (event != nullptr && core.state() == State::pending) clWaitForEvents(1, &event);
    return core.state() == State::pending;
  };
  kind_ == Kind::device ? void(wait_for({}, *this)) : visit_parts(std::array{share()}, wait_for);
}

bool EventCore::wait_until(Deadline deadline) {
  if (state() != State::pending) return true;
  // The command may be behind something that one of this thread's jobs sets off.
  if (kind_ != Kind::user && deadline == Deadline::max() && !on_completion_thread() && !has_jobs()) wait_in_driver();
  if (refresh(true) != State::pending) return true;
  if (std::chrono::steady_clock::now() >= deadline) return false;
  activate();
  return sleep_until(deadline);
}

/// The threads that slept on it at a fork are gone in the child, and waking them could block.
void EventCore::forget_sleepers_of_parent() {
  if (std::exchange(sleepers_generation_, fork_safety::generation()) == fork_safety::generation() || sleepers_ == 0)
    return;
  sleepers_ = 0;
  std::construct_at(&done_);
}

/// Goes by the first member that was pending when it was last refreshed.
Awaited EventCore::awaited() const {
  const EventCore* part = this;
  for (unsigned depth = 0; part != nullptr && depth < kMaxRefreshDepth; ++depth) {
    if (part->kind_ == Kind::device) return Awaited::device;
    const std::size_t seen = part->members_seen_done_;
    part = seen < part->members().size() ? part->members_[seen].core_ : nullptr;
  }
  return Awaited::host;
}

bool EventCore::sleep_until(Deadline deadline) {
  using Clock = std::chrono::steady_clock;
  const auto done = [this] { return state() != State::pending; };
  const KeepPolling polling;
  for (Deadline noted = Clock::now();;) {
    // A handler that waits on the completion thread keeps it polling, or the wait might never end.
    Deadline wake = on_completion_thread() ? std::min(deadline, Clock::now() + poll_watched()) : deadline;
    run_our_jobs();
    if (done()) break;
    const Deadline now = Clock::now();
    if (const auto patience = note_wait(now - std::exchange(noted, now), awaited(), !on_completion_thread()))
      wake = std::min(wake, now + *patience);
    if (now >= deadline) break;
    std::unique_lock lock(mutex());
    if (!pin_pending()) break;
    forget_sleepers_of_parent();
    ++sleepers_;
    if (wake == Deadline::max()) {
      done_.wait(lock, done);
    } else {
      done_.wait_until(lock, wake, done);
    }
    --sleepers_;
  }
  return done();
}

Intervals EventCore::intervals(const std::function<Intervals()>& work_out) {
  std::unique_lock lock(mutex());
  if (intervals_) return *intervals_;
  lock.unlock();
  const Intervals fresh = work_out();
  lock.lock();
  word_ |= kLockedBit;
  if (!intervals_) intervals_ = fresh;
  return *intervals_;
}

}  // namespace kernlap::detail
