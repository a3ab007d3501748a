#include <array>
#include <deque>
#include <vector>

#include "kernlap/scope.hpp"
#include "library/c_api.hpp"

namespace {

using kernlap::Error;
using kernlap::Event;
using namespace kernlap::c_api;

/// Ends what a thread left open, innermost first.
struct OpenScopes : std::deque<kernlap::Scope> {
  ~OpenScopes() {
    while (!empty()) pop_back();
    kernlap::detail::innermost_scope = nullptr;
  }
};

thread_local OpenScopes open_scopes;

const Event& event_of(const kernlap_event* event) { return given(event, "event")->event; }

kernlap::UserEvent& owner_of(kernlap_event* event) {
  if (!given(event, "event")->owner) throw Error("only an event from kernlap_event_create can be set or failed");
  return *event->owner;
}

kernlap::Scope& innermost_scope() {
  if (open_scopes.empty()) throw Error("no scope is open on this thread. Call kernlap_scope_begin first");
  if (&open_scopes.back() != kernlap::detail::innermost_scope) {
    throw Error(
        "the scope from kernlap_scope_begin is not the innermost: end scopes in order, and within their handler or "
        "task");
  }
  return open_scopes.back();
}

kernlap_status outcome_of(const Event& done) {
  if (done.state() == Event::State::complete) return KERNLAP_OK;
  last_error = done.error();
  return KERNLAP_FAILED;
}

}  // namespace

const char* kernlap_last_error() { return last_error.c_str(); }

kernlap_status kernlap_scope_begin(const char* name) {
  return guarded([&] { open_scopes.emplace_back(given(name, "name")); });
}

kernlap_status kernlap_scope_set(const char* key, const char* value) {
  return guarded([&] { innermost_scope().set(given(key, "key"), given(value, "value")); });
}

kernlap_status kernlap_scope_end() {
  return guarded([] {
    innermost_scope();
    open_scopes.pop_back();
  });
}

kernlap_event* kernlap_event_create() {
  return guarded([] {
    kernlap::UserEvent owner;
    return new kernlap_event{owner.event(), std::move(owner)};
  });
}

kernlap_event* kernlap_event_from_opencl(cl_event event) {
  return guarded([&] { return new kernlap_event{Event::retain(event)}; });
}

kernlap_event* kernlap_event_when_all(kernlap_event* const* events, size_t count) {
  return guarded([&] {
    std::vector<Event> members(count);
    for (size_t i = 0; i < count; ++i) members[i] = event_of(given(events, "events")[i]);
    return new kernlap_event{kernlap::when_all(members)};
  });
}

void kernlap_event_release(kernlap_event* event) { delete event; }

kernlap_status kernlap_event_set(kernlap_event* event) {
  return guarded([&] { owner_of(event).set(); });
}

kernlap_status kernlap_event_fail(kernlap_event* event, const char* reason) {
  return guarded([&] { owner_of(event).fail(given(reason, "reason")); });
}

kernlap_status kernlap_event_wait(const kernlap_event* event) { return kernlap_event_wait_for(event, INT64_MAX); }

kernlap_status kernlap_event_wait_for(const kernlap_event* event, int64_t nanoseconds) {
  return guarded([&] {
    const Event awaited =
        event_of(event);  // NOLINT(performance-unnecessary-copy-initialization): a handler may release it.
    return awaited.wait_for(std::chrono::nanoseconds(nanoseconds)) ? outcome_of(awaited) : KERNLAP_PENDING;
  });
}

kernlap_status kernlap_event_on_done(const kernlap_event* event, kernlap_handler handler, void* data) {
  return guarded([&] {
    event_of(event).on_done(
        [done = event->event, call = given(handler, "handler"), data](Event::State) { call(outcome_of(done), data); });
  });
}

kernlap_status kernlap_event_interval(const kernlap_event* event, kernlap_interval interval, int64_t* nanoseconds) {
  return guarded([&] {
    const kernlap::Intervals all = event_of(event).intervals();
    const std::array lengths{all.submission, all.starting, all.executing, all.duration};
    if (static_cast<size_t>(interval) >= lengths.size()) throw Error("the argument 'interval' is no kernlap_interval");
    if (!lengths[interval]) return KERNLAP_UNAVAILABLE;
    *given(nanoseconds, "nanoseconds") = lengths[interval]->count();
    return KERNLAP_OK;
  });
}

cl_event kernlap_event_to_opencl(const kernlap_event* event, cl_context context) {
  return guarded([&] { return event_of(event).to_opencl(context).release(); });
}
