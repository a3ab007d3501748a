#include "kernlap/event.hpp"

#include "base/query.hpp"
#include "base/status.hpp"
#include "runtime/sync/event_graph.hpp"
#include "runtime/sync/run_queue.hpp"

namespace kernlap {
namespace {

using detail::EventCore;

EventCore& owned_core(const Event& event) {
  if (EventCore::of(event) == nullptr) throw Error("this user or deferred event has been moved from");
  return *EventCore::of(event);
}

std::string as_reason(std::string reason) {
  return reason.empty() ? "the event was failed without a reason" : std::move(reason);
}

}  // namespace

Event::Event(const Event& other) : core_(other.core_) {
  if (core_ != nullptr) core_->retain();
}

Event::~Event() {
  if (core_ != nullptr) core_->release();
}

Event Event::retain(cl_event event) { return adopt(Handle<cl_event>::retain(event).release()); }

Event Event::adopt(cl_event event) {
  if (event == nullptr) throw Error("cannot follow a null cl_event");
  return EventCore::make_device(Handle<cl_event>::adopt(event));
}

// These work on a copy where a handler that they run might destroy this very object.

Event::State Event::state() const {
  if (core_ == nullptr) return State::complete;
  return core_->state() != State::pending ? core_->state() : Event(*this).core_->refresh(true);
}

void Event::wait() const {
  if (core_ == nullptr) return;
  EventCore& core = *core_;
  if (core.state() == State::complete) return;
  const Event self = *this;
  core.wait_until(EventCore::Deadline::max());
  if (core.state() == State::failed) throw Error(core.error());
}

bool Event::wait_for(std::chrono::nanoseconds timeout) const {
  if (core_ == nullptr) return true;
  const EventCore::Deadline now = std::chrono::steady_clock::now();
  return Event(*this).core_->wait_until(now + std::min(timeout, EventCore::Deadline::max() - now));
}

std::string Event::error() const {
  if (core_ == nullptr) return {};
  const Event self = *this;
  return self.state() == State::failed ? self.core_->error() : std::string();
}

void Event::on_done(std::function<void(State)> handler) const {
  if (!handler) throw Error("an event's handler is empty");
  const Event self = *this;
  const State outcome = self.state();
  if (outcome == State::pending) return self.core_->add_handler(detail::JobKind::users, std::move(handler));
  detail::run_now([&] { handler(outcome); });
}

Handle<cl_event> Event::to_opencl(cl_context context) const {
  const Event* source = &detail::last_link(*this);
  if (source->core_ != nullptr && source->core_->first_command() != nullptr)
    source = &detail::last_link(source->core_->members().front());
  cl_event own = source->core_ != nullptr ? source->core_->device_event() : nullptr;
  // state() also flushes, which waiting from another queue needs. A command behind a failed event can hang a driver.
  if (own != nullptr && query<cl_context>(clGetEventInfo, own, CL_EVENT_CONTEXT) == context &&
      state() != State::failed) {
    return Handle<cl_event>::retain(own);
  }
  cl_int status = CL_SUCCESS;
  auto mirror = Handle<cl_event>::adopt(clCreateUserEvent(context, &status));
  check_status(status, "create a user event");
  on_done([mirror](State) { clSetUserEventStatus(mirror.get(), CL_COMPLETE); });
  return mirror;
}

UserEvent::UserEvent() : event_(EventCore::make_user()) {}

UserEvent& UserEvent::operator=(UserEvent&& other) noexcept {
  UserEvent taken(std::move(other));
  std::swap(event_, taken.event_);
  return *this;
}

UserEvent::~UserEvent() {
  EventCore* core = EventCore::of(event_);
  if (core != nullptr && core->state() == Event::State::pending)
    core->finish("a user event was abandoned: destroyed before it was set");
}

UserEvent UserEvent::born_set() {
  UserEvent event;
  event.set();
  return event;
}

Event UserEvent::event() const {
  owned_core(event_);
  return event_;
}

// A woken waiter may destroy the owner while its set or fail is still returning, so those hold a reference of their
// own.

void UserEvent::set() {
  if (!owned_core(event_).try_set_quietly()) EventCore::of(event())->finish();
}

void UserEvent::fail(std::string reason) { EventCore::of(event())->finish(as_reason(std::move(reason))); }

DeferredEvent::DeferredEvent() : event_(EventCore::make_group()) {}

DeferredEvent& DeferredEvent::operator=(DeferredEvent&& other) noexcept {
  DeferredEvent taken(std::move(other));
  std::swap(event_, taken.event_);
  return *this;
}

DeferredEvent::~DeferredEvent() {
  EventCore* core = EventCore::of(event_);
  if (core == nullptr || !core->members().empty()) return;
  core->set_members({EventCore::make_failed("a deferred event was abandoned: destroyed before any work was attached")});
}

Event DeferredEvent::event() const {
  owned_core(event_);
  return event_;
}

void DeferredEvent::attach(const Event& work) {
  const Event self = event();
  if (detail::holds(work, *EventCore::of(self)))
    throw Error("a deferred event cannot be attached to work that waits for it");
  EventCore::of(self)->set_members({work});
}

void DeferredEvent::fail(std::string reason) { attach(EventCore::make_failed(as_reason(std::move(reason)))); }

Event when_all(std::span<const Event> events) {
  if (events.size() <= 1) return events.empty() ? Event() : events.front();
  Event group = EventCore::make_group();
  EventCore::of(group)->set_members({events.begin(), events.end()});
  return group;
}

}  // namespace kernlap
