#include "schedule.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <thread>
#include <utility>

#include "script.hpp"

namespace kernlap::fake {
namespace {

struct Schedule {
  std::multimap<Nanoseconds, cl_event> running;  ///< By end.
  std::condition_variable changed;
  long commands = 0;
};

Schedule& schedule() {
  static auto* const instance = new Schedule;
  return *instance;
}

bool runs_in_order(cl_command_queue queue) {
  return (queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0 || script().out_of_order == "serial";
}

void inherit(cl_event command, cl_event from, bool failure_too) {
  command->start = std::max(command->start, from->end.value_or(0));
  if (failure_too && from->outcome < 0) command->outcome = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

/// Takes one blocker off `first`, and starts whatever that lets run.
void unblock(cl_event first) {
  for (std::vector<cl_event> todo{first}; !todo.empty();) {
    cl_event event = todo.back();
    todo.pop_back();
    if (--event->blockers > 0) continue;
    event->start = std::max(event->start, host_now());
    cl_device_id device = event->queue.get() != nullptr && !script().queues_overlap ? event->queue->device : nullptr;
    if (device != nullptr) event->start = std::max(event->start, device->free_at);
    const Nanoseconds end = event->start + (event->outcome < 0 ? 0 : event->duration);
    event->end = end;
    if (device != nullptr) device->free_at = end;
    schedule().running.emplace(end + script().complete_lag, event);
    for (const auto& [dependent, failure_too] : std::exchange(event->dependents, {})) {
      inherit(dependent, event, failure_too);
      todo.push_back(dependent);
    }
  }
  schedule().changed.notify_all();
}

void depend(cl_event command, cl_event on, bool failure_too) {
  if (on->end) return inherit(command, on, failure_too);
  ++command->blockers;
  on->dependents.emplace_back(command, failure_too);
}

void deliver(Lock& lock, cl_event event, const Callback& callback) {
  if (event->outcome < 0 && script().failed_callback == "never") return;
  const cl_int status = script().failed_callback == "complete" ? CL_COMPLETE : event->outcome;
  const Reference keep(event);
  lock.unlock();
  callback.first(event, status, callback.second);
  lock.lock();
}

}  // namespace

void submit(cl_event command, std::span<const cl_event> waits) {
  cl_command_queue queue = command->queue.get();
  command->number = ++schedule().commands;
  command->queued = host_now();
  command->blockers = 1;
  for (cl_event event : waits) {
    if (event->done && event->outcome < 0 && script().stuck_behind_failure) ++command->blockers;
    depend(command, event, true);
  }
  if (runs_in_order(queue) && !queue->unfinished.empty())
    depend(command, queue->unfinished.rbegin()->second, script().failure_spreads);
  queue->unfinished.emplace(command->number, command);
  queue->unflushed.push_back(command);
  queue->just_flushed = false;
  if (!script().needs_flush) flush(queue);
}

void flush(cl_command_queue queue) {
  for (cl_event command : queue->unflushed) {
    if (script().queued_at_flush) command->queued = host_now();
    unblock(command);
  }
  queue->unflushed.clear();
}

void set_user_event(cl_event event, cl_int status) {
  event->outcome = status;
  if (event->end) return;
  for (const auto& dependent : event->dependents) {
    if (status < 0 && dependent.first->references == 1 && script().aborts_for_released_dependents) std::abort();
  }
  ++event->references;
  unblock(event);
}

void add_callback(Lock& lock, cl_event event, const Callback& callback) {
  if (script().callback_delay != 0) {
    ++event->references;
    std::thread([event, callback] {
      Lock own = enter();
      wait_until(own, [&] { return event->done; });
      own.unlock();
      std::this_thread::sleep_for(std::chrono::nanoseconds(script().callback_delay));
      own.lock();
      deliver(own, event, callback);
      drop(event);
    }).detach();
  } else if (!event->done) {
    event->callbacks.push_back(callback);
  } else if (script().callback_when_finished) {
    deliver(lock, event, callback);
  }
}

void advance(Lock& lock) {
  auto& running = schedule().running;
  while (!running.empty() && running.begin()->first <= host_now()) {
    cl_event event = running.extract(running.begin()).mapped();
    event->done = true;
    if (event->queue.get() != nullptr) event->queue->unfinished.erase(event->number);
    schedule().changed.notify_all();
    for (const Callback& callback : std::exchange(event->callbacks, {})) deliver(lock, event, callback);
    drop(event);
  }
}

void wait_until(Lock& lock, const std::function<bool()>& condition) {
  for (advance(lock); !condition(); advance(lock)) {
    const auto& running = schedule().running;
    const Nanoseconds rest = running.empty() ? 1'000'000'000 : running.begin()->first - host_now();
    schedule().changed.wait_for(lock, std::chrono::nanoseconds(rest));
  }
}

}  // namespace kernlap::fake

_cl_event::_cl_event() {
  using kernlap::fake::counter;
  counter("most_events") = std::max(counter("most_events"), ++counter("events"));
}

_cl_event::~_cl_event() { --kernlap::fake::counter("events"); }
