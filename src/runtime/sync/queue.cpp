#include "kernlap/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/backlog.hpp"
#include "base/status.hpp"
#include "base/text.hpp"
#include "runtime/cl/kernel.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "runtime/sync/completion_thread.hpp"
#include "runtime/sync/event_core.hpp"
#include "runtime/sync/run_queue.hpp"
#include "runtime/sync/wait_planner.hpp"

namespace kernlap {

using detail::EventCore;
using detail::WaitPlan;

class Queue::Shared : public std::enable_shared_from_this<Shared> {
 public:
  struct Request {
    std::string name;
    Command command;
    Events after;
  };

  explicit Shared(Handle<cl_command_queue> queue) : queue_(std::move(queue)), planner_(queue_.get()) {}

  cl_command_queue get() const { return queue_.get(); }

  Event submit(Request request) {
    std::unique_lock lock(mutex_);
    if (std::exchange(busy_, true)) return hold(std::move(request));
    lock.unlock();

    const detail::HoldJobs jobs;  // Asking about a dependency may find it done, and its handlers may use this queue.
    WaitPlan plan = planner_.plan_for(request.after);
    Event event;
    if (!plan.blockers.empty()) {
      lock.lock();
      event = hold(std::move(request), true);
      lock.unlock();
    } else {
      event = dispatch(request, std::move(plan));
    }
    release_held();
    return event;
  }

  /// Waits until nothing before it is held, and gives the cause of any failure since the last time.
  std::string drain() { return wait_for_error(submit({})); }

 private:
  struct Held {
    Request request;
    std::uint64_t scope = 0;
    DeferredEvent event;
  };

  static std::string wait_for_error(const Event& event) {
    event.wait_for(std::chrono::nanoseconds::max());
    return event.error();
  }

  /// Needs the lock.
  Event hold(Request request, bool first = false) {
    if (request.command) ++backlog::waiting;
    return held_.insert(first ? held_.begin() : held_.end(), {std::move(request), ScopeStack::current(), {}})
        ->event.event();
  }

  Event drop() {
    ++backlog::dropped;
    return EventCore::make_failed(failure_);
  }

  /// Only for the thread that set busy_. A request without a command comes from drain().
  Event dispatch(const Request& request, WaitPlan plan) {
    if (!request.command) return failure_.empty() ? Event() : EventCore::make_failed(std::exchange(failure_, {}));
    if (failure_.empty()) failure_ = std::move(plan.failure);
    if (!failure_.empty()) return drop();

    std::vector<cl_event> waits(plan.waits.size());
    std::ranges::transform(plan.waits, waits.begin(),
                           [](const Event& wait) { return EventCore::of(wait)->device_event(); });
    try {
      cl_event event = nullptr;
      cl_int status =
          request.command(get(), static_cast<cl_uint>(waits.size()), waits.empty() ? nullptr : waits.data(), &event);
      if (status == CL_SUCCESS && event == nullptr) status = clEnqueueMarkerWithWaitList(get(), 0, nullptr, &event);
      if (status == CL_SUCCESS) {
        Event enqueued = EventCore::make_device(Handle<cl_event>::adopt(event), request.name, std::move(plan.waits));
        planner_.note_enqueued(enqueued, request.after, plan.parts);
        return enqueued;
      }
      failure_ = describe_status(status);
    } catch (...) {
      failure_ = describe_current_exception();
    }
    failure_ = fmt::format("cannot enqueue {}: {}", request.name, failure_);
    return drop();
  }

  /// For the thread that set busy_, or the handler that it left behind: busy_ stays set while anything is held.
  void release_held() {
    const detail::HoldJobs jobs;
    for (bool released = false;; released = true) {
      std::unique_lock lock(mutex_);
      Held* next = held_.empty() ? nullptr : &held_.front();
      busy_ = next != nullptr;
      lock.unlock();
      WaitPlan plan = next != nullptr && failure_.empty() ? planner_.plan_for(next->request.after) : WaitPlan();
      if (next == nullptr || !plan.blockers.empty()) {
        if (released) clFlush(get());  // The program's own flush may have come and gone.
        if (next != nullptr)
          detail::when_unblocked(plan.blockers, [self = shared_from_this()] { self->release_held(); });
        return;
      }
      lock.lock();
      Held taken = std::move(*next);
      held_.pop_front();
      lock.unlock();
      const Scope scope = ScopeStack::resume(taken.scope);
      const Event event = dispatch(taken.request, std::move(plan));
      if (taken.request.command) --backlog::waiting;
      taken.event.attach(event);
    }
  }

  const Handle<cl_command_queue> queue_;
  detail::WaitPlanner planner_;
  std::string failure_;

  std::mutex mutex_;
  bool busy_ = false;  ///< A thread is dispatching, or commands are held.
  std::deque<Held> held_;
};

namespace {

Handle<cl_command_queue> create_queue(const Device& device) {
  cl_int status = CL_SUCCESS;
  auto queue = Handle<cl_command_queue>::adopt(
      clCreateCommandQueue(device.context(), device.get(), CL_QUEUE_PROFILING_ENABLE, &status));
  check_status(status, "create a queue on " + device.info().name);
  return queue;
}

}  // namespace

Queue::Queue(Handle<cl_command_queue> queue) {
  if (!queue) throw Error("a queue's handle is null");
  shared_ = std::make_shared<Shared>(std::move(queue));
}

Queue::Queue(const Device& device) : Queue(create_queue(device)) {}

Queue Queue::retain(cl_command_queue queue) { return Queue(Handle<cl_command_queue>::retain(queue)); }

cl_command_queue Queue::get() const { return shared_->get(); }

Event Queue::launch(const Kernel& kernel, Range range, std::vector<Argument> arguments, const Events& after) const {
  check_range(range, kernel.name());
  if (const std::size_t fewest = kernel.shared_->fewest_arguments; arguments.size() < fewest)
    throw Error(
        fmt::format("{} takes {}, and was given {}", kernel.name(), counted(fewest, "argument"), arguments.size()));
  auto command = [kernel, sizes = PackedRange(range), values = std::move(arguments)](
                     cl_command_queue queue, std::uint32_t count, const cl_event* waits, cl_event* event) {
    const std::lock_guard lock(kernel.shared_->arguments_mutex);
    for (cl_uint index = 0; index < values.size(); ++index) values[index].set(kernel.get(), index);
    return sizes.enqueue(queue, kernel.get(), {waits, count}, event);
  };
  return enqueue(kernel.name(), std::move(command), after);
}

Event Queue::write(const Buffer& target, std::span<const std::byte> source, const Events& after) const {
  const auto command = [=](cl_command_queue queue, auto... events) {
    return clEnqueueWriteBuffer(queue, target.get(), CL_FALSE, 0, source.size(), source.data(), events...);
  };
  return enqueue("a write", command, after);
}

Event Queue::read(const Buffer& source, std::span<std::byte> target, const Events& after) const {
  const auto command = [=](cl_command_queue queue, auto... events) {
    return clEnqueueReadBuffer(queue, source.get(), CL_FALSE, 0, target.size(), target.data(), events...);
  };
  return enqueue("a read", command, after);
}

Event Queue::enqueue(std::string name, Command command, const Events& after) const {
  if (!command) throw Error("the command '" + name + "' is empty");
  return shared_->submit({std::move(name), std::move(command), after});
}

void Queue::finish() const {
  const std::string failure = shared_->drain();
  // A marker, because some drivers return early from clFinish after a flush.
  cl_event marker = nullptr;
  check_status(clEnqueueMarkerWithWaitList(get(), 0, nullptr, &marker), "finish a queue");
  const Event last = Event::adopt(marker);
  if (!detail::on_completion_thread() && !detail::has_jobs()) clFinish(get());
  last.wait_for(std::chrono::nanoseconds::max());
  if (!failure.empty()) throw Error(failure);
}

}  // namespace kernlap
