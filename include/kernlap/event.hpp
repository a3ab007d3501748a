// One kind of event for device work, host work and groups of either. Everything here is thread-safe, except that, as
// for std::shared_ptr, one object must not be assigned to while another thread uses it.
//
// Any function that finds an event done may run its handlers, so call none while holding a lock that a handler takes.
// Call none from a driver's callback either, except to set or fail a UserEvent.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "kernlap/error.hpp"
#include "kernlap/handle.hpp"

namespace kernlap {

namespace detail {
class EventCore;
}

/// An interval is empty if it does not apply, if the event has not completed, or if the driver gave no usable stamps.
/// For a group, each is the length of the union of its members' intervals.
struct Intervals {
  std::optional<std::chrono::nanoseconds> submission;  ///< QUEUED to SUBMIT.
  std::optional<std::chrono::nanoseconds> starting;    ///< SUBMIT to START.
  std::optional<std::chrono::nanoseconds> executing;   ///< START to END.
  std::optional<std::chrono::nanoseconds> duration;    ///< From a user event's creation until it was set.
};

/// A shared view of something that is pending, and then complete or failed for good. Dropping it cancels nothing.
class KERNLAP_API Event {
 public:
  enum class State { pending, complete, failed };

  /// Complete.
  Event() = default;
  Event(const Event& other);
  Event(Event&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
  Event& operator=(Event other) noexcept {
    std::swap(core_, other.core_);
    return *this;
  }
  ~Event();

  /// Follows an OpenCL event, with a reference of its own. Throws Error if it is null or invalid.
  static Event retain(cl_event event);
  /// The same, taking over the caller's reference.
  static Event adopt(cl_event event);

  /// Never waits for the work, but may flush its queue.
  State state() const;
  /// Blocks until it is done. Throws Error, with the cause, if it failed.
  void wait() const;
  /// True once it is done, failed or not.
  bool wait_for(std::chrono::nanoseconds timeout) const;
  /// Why it failed; otherwise empty.
  std::string error() const;

  /// Runs `handler` exactly once, with no lock held: at once if the event is done, and otherwise on the thread that
  /// sets it or first sees it done. That is kernlap's completion thread unless another gets there first, and no
  /// driver's. A handler may use any event. Once it has waited for 10 ms in all, or sooner if many do, the handlers
  /// behind it go on, on another thread. Whatever it throws is dropped, and the other handlers still run.
  void on_done(std::function<void(State)> handler) const;

  Intervals intervals() const;

  /// An event for a wait list in `context`: a device event's own if it belongs there, and otherwise a user event.
  /// That one completes even if this event fails, because failing it can wedge a driver: commands behind it do run.
  /// Throws Error if the driver refuses.
  Handle<cl_event> to_opencl(cl_context context) const;

 private:
  friend class detail::EventCore;
  detail::EventCore* core_ = nullptr;
};

/// The owner's side of an event that the host sets. Dropped unset, it fails its event. After a move it has no event,
/// and its functions throw Error.
class KERNLAP_API UserEvent {
 public:
  UserEvent();
  UserEvent(UserEvent&&) noexcept = default;
  UserEvent& operator=(UserEvent&& other) noexcept;
  ~UserEvent();

  static UserEvent born_set();

  Event event() const;
  /// The first set or fail wins, and later ones do nothing. It runs the handlers before it returns; from inside a
  /// handler, they run when that one returns or has waited.
  void set();
  void fail(std::string reason);

 private:
  Event event_;
};

/// The owner's side of an event that can be handed out before the work behind it exists. Dropped with nothing attached,
/// it fails its event.
class KERNLAP_API DeferredEvent {
 public:
  DeferredEvent();
  DeferredEvent(DeferredEvent&&) noexcept = default;
  DeferredEvent& operator=(DeferredEvent&& other) noexcept;
  ~DeferredEvent();

  Event event() const;
  /// The event takes on the outcome and intervals of `work`. The first attach or fail wins, and later ones do nothing.
  /// `work` must not wait for this event; if it is a group that holds this event, that throws Error.
  void attach(const Event& work);
  void fail(std::string reason);

 private:
  Event event_;
};

/// Done when all are done, and failed then if any failed, with the cause of the first that did in `events`. Never
/// blocks. No events give a complete one, and one gives itself.
KERNLAP_API Event when_all(std::span<const Event> events);

inline Event when_all(std::initializer_list<Event> events) {
  return when_all(std::span(events.begin(), events.size()));
}

}  // namespace kernlap
