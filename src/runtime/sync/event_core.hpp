// What the copies of an Event share.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "base/fork_safety.hpp"
#include "base/ticks.hpp"
#include "kernlap/event.hpp"
#include "runtime/sync/run_queue.hpp"

namespace kernlap::detail {

/// Device events and groups learn their state only when asked (refresh). Once something must be told of it without
/// asking, they are activated: a device event is then watched by the completion thread, and a group subscribes to its
/// members. So events that nobody looks at cost no polling.
class EventCore {
 public:
  using State = Event::State;
  using Handler = std::function<void(State)>;
  using Deadline = std::chrono::steady_clock::time_point;
  enum class Kind : std::uint8_t { user, device, group };

  /// What the walks in event_graph.hpp have learnt about a group. Both point into it, so they last as long as it does.
  struct Shortcuts {
    /// The one part through which every deferred event with nothing attached is reached. Null if there is no such
    /// event, and the group itself if there is no one part, or nothing is known.
    std::atomic<EventCore*> open_part;
    std::atomic<const Event*> later_link{nullptr};
  };

  static EventCore* of(const Event& event) { return event.core_; }

  static Event make_user();
  /// `name` and `causes`, the events in the command's wait list, explain a failure.
  static Event make_device(Handle<cl_event> event, std::string name = {}, std::vector<Event> causes = {});
  /// A group that cannot be done until it is given its members.
  static Event make_group();
  static Event make_failed(std::string reason);
  /// Stands for consecutive commands of one queue, of which only the first and the last have an event. It has the
  /// outcome of `last`, and intervals from `first` to `last`. `first` may be filled in until `last` is enqueued.
  static Event make_stretch(std::shared_ptr<const Handle<cl_event>> first, Event last);
  /// A group that also fails if `check` gives a reason, once its members have completed. Commands that wait for it go
  /// by the members alone while those are pending. `check` may be called on several threads at once.
  static Event make_checked(Event work, Event evidence, std::function<std::string()> check);

  void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
  void release();

  Kind kind() const { return kind_; }
  cl_event device_event() const { return device_.get(); }
  /// Null unless it is from make_stretch.
  const Handle<cl_event>* first_command() const { return first_command_.get(); }
  /// In ticks, for a user event or a device event.
  std::int64_t created() const { return created_; }
  /// For a group: whether another group has ever had it as a member.
  bool is_member() const { return is_member_; }
  /// Empty until a group has been given its members, which never change afterwards.
  std::span<const Event> members() const {
    return has_members_.load(std::memory_order_acquire) ? std::span(members_) : std::span<const Event>();
  }
  /// The state as last seen.
  State state() const { return static_cast<State>(word_.load(std::memory_order_acquire) & kStateBits); }
  // These are for a done event.
  const std::string& error() const { return error_; }
  /// A user event's, in ticks.
  std::pair<std::int64_t, std::int64_t> lifetime() const {
    return {created_, created_ + static_cast<std::int64_t>(word_ >> kAgeShift)};
  }
  /// Works them out on the first call.
  Intervals intervals(const std::function<Intervals()>& work_out);

  /// The first call wins.
  void set_members(std::vector<Event> members);
  /// Completes a user event that nobody is listening to, without its lock. False if finish() is needed.
  bool try_set_quietly() {
    std::uint64_t untouched = 0;
    return word_.compare_exchange_strong(untouched, done_word(State::complete), std::memory_order_acq_rel);
  }
  /// The first call wins. An empty `error` is success.
  void finish(std::string error = {});

  /// Asks the driver or the members. With `flush`, it also makes sure that the commands will run.
  State refresh(bool flush, unsigned depth = 0);
  void add_handler(JobKind kind, Handler handler);
  bool wait_until(Deadline deadline);

  Shortcuts shortcuts{this};

 private:
  class Pool;
  static constexpr std::uint64_t kStateBits = 3;
  static constexpr std::uint64_t kLockedBit = 4;
  static constexpr unsigned kAgeShift = 3;

  std::uint64_t done_word(State outcome) const {
    const std::int64_t age = kind_ == Kind::user ? std::max<std::int64_t>(ticks_now() - created_, 0) : 0;
    return static_cast<std::uint64_t>(age) << kAgeShift | static_cast<std::uint64_t>(outcome);
  }
  /// Needs the lock. If it returns true, the event stays pending until the lock is released.
  bool pin_pending() { return (word_.fetch_or(kLockedBit) & kStateBits) == 0; }

  std::mutex& mutex() const { return fork_safety::mutex_for(this); }
  /// Needs the lock.
  void forget_sleepers_of_parent();
  Awaited awaited() const;

  static Event make(Kind kind);
  Event share();
  void refresh_device(bool flush, unsigned depth);
  void refresh_group(bool flush, unsigned depth);
  void finish_group();
  void activate();
  void subscribe_to_members();
  void wait_in_driver();
  bool sleep_until(Deadline deadline);

  std::atomic<std::uint32_t> references_{1};
  /// The state; whether it may change only under the lock; and, once a user event is done, its age in ticks.
  std::atomic<std::uint64_t> word_{0};
  std::atomic<bool> has_members_{false};
  std::atomic<bool> is_member_{false};
  std::atomic<bool> flushed_{false};
  std::atomic<std::size_t> members_seen_done_{0};
  std::atomic<std::size_t> members_awaited_{0};
  Kind kind_ = Kind::user;
  std::int64_t created_ = 0;
  Handle<cl_event> device_;
  std::shared_ptr<const Handle<cl_event>> first_command_;
  std::unique_ptr<const std::function<std::string()>> check_;
  std::string name_;
  EventCore* next_ = nullptr;  ///< In the pool, or among those being recycled.

  // Under the lock.
  std::condition_variable done_;
  unsigned sleepers_ = 0;
  unsigned sleepers_generation_ = 0;
  bool active_ = false;
  std::optional<Intervals> intervals_;
  std::string error_;
  std::vector<std::pair<JobKind, Handler>> handlers_;
  std::vector<Event> members_;
  std::vector<Event> causes_;
};

}  // namespace kernlap::detail
