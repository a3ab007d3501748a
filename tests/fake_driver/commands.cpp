// The entry points that enqueue, wait, and ask about events.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "schedule.hpp"
#include "script.hpp"

namespace kernlap::fake {
namespace {

using capture::Function;
using capture::kIsOneOf;

constexpr Nanoseconds kTransferTime = 1000;

struct Request {
  cl_command_queue queue = nullptr;
  cl_kernel kernel = nullptr;
  bool is_barrier = false;
  bool blocking = false;
  cl_uint wait_count = 0;
  const cl_event* waits = nullptr;
  cl_event* event_out = nullptr;
};

cl_int enqueue(const Request& request) {
  Lock lock = enter();
  advance(lock);
  if (!is_live(request.queue)) return CL_INVALID_COMMAND_QUEUE;
  if (request.queue->is_recording) return request.event_out == nullptr ? CL_SUCCESS : CL_INVALID_OPERATION;
  if ((request.wait_count == 0) != (request.waits == nullptr)) return CL_INVALID_EVENT_WAIT_LIST;
  if (request.kernel != nullptr && request.kernel->name == "refused_once" && std::exchange(counter("refused"), 1) == 0)
    return CL_OUT_OF_HOST_MEMORY;
  if (request.event_out != nullptr && script().refuses_events) return CL_INVALID_EVENT;
  const std::span waits(request.waits, request.wait_count);
  if (!std::ranges::all_of(waits, is_live)) return CL_INVALID_EVENT_WAIT_LIST;

  const Reference command(created(new _cl_event, nullptr));
  command->queue = Reference(request.queue);
  command->context = request.queue->context.get();
  command->is_barrier = request.is_barrier;
  command->duration = request.is_barrier ? 0 : kTransferTime;
  if (request.kernel != nullptr) {
    command->duration = request.kernel->duration;
    if (request.kernel->name == "fail") command->outcome = CL_OUT_OF_RESOURCES;
  }
  submit(command.get(), waits);
  if (request.event_out != nullptr) {
    ++counter("given_events");
    ++command->references;
    *request.event_out = command.get();
  }
  if (!request.blocking) return CL_SUCCESS;
  flush(request.queue);
  wait_until(lock, [&] { return command->done; });
  return command->outcome;
}

/// Any clEnqueue* function: its parameters' types say what they are.
template <Function F, class Result, class... Arguments>
Result enqueue_any(Arguments... arguments) {
  using enum Function;
  constexpr std::string_view kName = capture::kFunctionNames[static_cast<std::size_t>(F)];
  constexpr bool kMayBlock = kName.starts_with("clEnqueueRead") || kName.starts_with("clEnqueueWrite") ||
                             kName.starts_with("clEnqueueMap") || kIsOneOf<F, clEnqueueSVMMemcpy, clEnqueueSVMMap>;
  Request request{.is_barrier = kName.starts_with("clEnqueueBarrier") || kName.starts_with("clEnqueueMarker")};
  std::vector<cl_uint> numbers;
  cl_int status = CL_SUCCESS;
  cl_int* error = &status;
  const auto take = [&]<class Type>([[maybe_unused]] Type value) {
    if constexpr (std::is_same_v<Type, cl_command_queue>) request.queue = value;
    if constexpr (std::is_same_v<Type, cl_command_buffer_khr>) {
      request.queue = value->queue.get();
      if (std::exchange(value->is_refused, false)) status = CL_INVALID_OPERATION;
    }
    if constexpr (std::is_same_v<Type, cl_uint>) numbers.push_back(value);
    if constexpr (std::is_same_v<Type, cl_event*>) request.event_out = value;
    if constexpr (std::is_same_v<Type, cl_int*>) error = value != nullptr ? value : error;
    if constexpr (std::is_same_v<Type, const cl_event*>)
      std::tie(request.wait_count, request.waits) = std::pair(numbers.back(), value);
    if constexpr (std::is_same_v<Type, cl_kernel>) {
      request.kernel = value;
      if (value == nullptr) status = CL_INVALID_KERNEL;
    }
  };
  (take(arguments), ...);
  if (request.kernel != nullptr && request.kernel->name == "crash") std::raise(SIGKILL);
  if (kMayBlock) request.blocking = numbers.front() != CL_FALSE;
  if (F == clEnqueueNDRangeKernel && (numbers.front() < 1 || numbers.front() > 3)) status = CL_INVALID_WORK_DIMENSION;
  if (F == clEnqueueMarker && request.event_out == nullptr) status = CL_INVALID_VALUE;
  *error = status = status != CL_SUCCESS ? status : enqueue(request);
  if constexpr (F == clEnqueueSVMFree) std::for_each_n(std::get<2>(std::tie(arguments...)), numbers.front(), std::free);
  if constexpr (std::is_same_v<Result, void*>) {
    static std::array<char, 4096> mapped;
    return status == CL_SUCCESS ? mapped.data() : nullptr;
  } else {
    return status;
  }
}

template <Function F, class Result, class... Arguments>
void install_if_enqueue(Result (*&entry)(Arguments...)) {
  if constexpr (capture::kFunctionNames[static_cast<std::size_t>(F)].starts_with("clEnqueue"))
    entry = enqueue_any<F, Result, Arguments...>;
}

template <Function F>
void* extension_enqueue() {
  capture::Pointer<F> entry = nullptr;
  install_if_enqueue<F>(entry);
  return reinterpret_cast<void*>(entry);
}

cl_int flush_queue(cl_command_queue queue) {
  const Lock lock = enter();
  if (!is_live(queue)) return CL_INVALID_COMMAND_QUEUE;
  ++counter("flushes");
  flush(queue);
  queue->just_flushed = true;
  return CL_SUCCESS;
}

cl_int finish(cl_command_queue queue) {
  Lock lock = enter();
  if (!is_live(queue)) return CL_INVALID_COMMAND_QUEUE;
  ++counter("finishes");
  if (std::exchange(queue->just_flushed, false) && script().finish_after_flush_returns_early) return CL_SUCCESS;
  flush(queue);
  const Reference keep(queue);
  const long last = queue->unfinished.empty() ? 0 : queue->unfinished.rbegin()->first;
  wait_until(lock, [&] { return queue->unfinished.empty() || queue->unfinished.begin()->first > last; });
  return CL_SUCCESS;
}

cl_int wait_for_events(cl_uint count, const cl_event* list) {
  Lock lock = enter();
  if (count == 0 || list == nullptr) return CL_INVALID_VALUE;
  if (!std::all_of(list, list + count, is_live)) return CL_INVALID_EVENT;
  const std::vector<Reference<_cl_event>> events(list, list + count);
  cl_int status = CL_SUCCESS;
  for (const auto& event : events) {
    if (event->queue.get() != nullptr) flush(event->queue.get());
    wait_until(lock, [&] { return event->done; });
    if (event->outcome < 0) status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  return status;
}

cl_int event_info(cl_event event, cl_event_info name, std::size_t size, void* value, std::size_t* size_out) {
  Lock lock = enter();
  if (!is_live(event)) return CL_INVALID_EVENT;
  const Reply reply{size, value, size_out};
  if (name == CL_EVENT_COMMAND_QUEUE) return reply.of(event->queue.get());
  if (name == CL_EVENT_CONTEXT) return reply.of(event->context);
  if (name == CL_EVENT_REFERENCE_COUNT) return reply.of(event->references);
  if (name != CL_EVENT_COMMAND_EXECUTION_STATUS) return CL_INVALID_VALUE;
  ++counter("status_queries");
  const Reference keep(event);
  advance(lock);
  return reply.of(event->done ? event->outcome : cl_int{CL_SUBMITTED});
}

cl_int profiling_info(cl_event event, cl_profiling_info name, std::size_t size, void* value, std::size_t* size_out) {
  const Lock lock = enter();
  const Script& settings = script();
  if (!is_live(event)) return CL_INVALID_EVENT;
  if (name == CL_PROFILING_COMMAND_COMPLETE) ++counter("complete_queries");
  if (event->queue.get() == nullptr || settings.stamps == "refused" || (event->done && event->outcome < 0) ||
      (!event->done && !settings.stamps_when_unfinished) ||
      ((event->queue->properties & CL_QUEUE_PROFILING_ENABLE) == 0 && !settings.stamps_unasked)) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  const cl_uint stamp = name - CL_PROFILING_COMMAND_QUEUED;
  const Nanoseconds end = event->end.value_or(0) + (settings.stamps == "overlong" ? Nanoseconds{1} << 55 : 0);
  std::array times{event->queued, event->queued, event->start, end, end + settings.complete_lag};
  if (stamp >= times.size()) return CL_INVALID_VALUE;
  if (settings.stamps == "unwritten") return CL_SUCCESS;
  if (settings.stamps == "reversed") std::swap(times[2], times[3]);
  cl_ulong result = settings.stamps == "constant" ? stamp : device_time(times[stamp], event->number);
  if (settings.stamps == "frozen") result = 1000 * cl_ulong{stamp + 1};
  if (settings.stamps == "zero" || (event->is_barrier && settings.zero_barrier_stamps)) result = 0;
  if (stamp < event->scripted_stamps.size()) result = event->scripted_stamps[stamp];
  return Reply{size, value, size_out}.of(result);
}

cl_command_buffer_khr create_command_buffer(cl_uint /*count*/, const cl_command_queue* queues,
                                            const cl_command_buffer_properties_khr* properties, cl_int* error) {
  const Lock lock = enter();
  return created(new _cl_command_buffer_khr{{}, Reference(*queues), properties != nullptr}, error);
}

cl_int retain_command_buffer(cl_command_buffer_khr buffer) {
  const Lock lock = enter();
  ++buffer->references;
  return CL_SUCCESS;
}

cl_int release_command_buffer(cl_command_buffer_khr buffer) {
  const Lock lock = enter();
  drop(buffer);
  return CL_SUCCESS;
}

void set_stamps(cl_event event, const cl_ulong* stamps) {
  const Lock lock = enter();
  event->scripted_stamps.assign(stamps, stamps + 4);
}

}  // namespace

void install_commands(cl_icd_dispatch& table) {
#define KERNLAP_INSTALL(name, arity) install_if_enqueue<Function::name>(table.name);
  KERNLAP_CORE_ENTRY_POINTS(KERNLAP_INSTALL)
#undef KERNLAP_INSTALL
  table.clFlush = flush_queue;
  table.clReleaseCommandQueue = [](cl_command_queue queue) {
    const Lock lock = enter();
    if (!is_live(queue)) return CL_INVALID_COMMAND_QUEUE;
    flush(queue);
    drop(queue);
    return CL_SUCCESS;
  };
  table.clFinish = finish;
  table.clWaitForEvents = wait_for_events;
  table.clGetEventInfo = event_info;
  table.clGetEventProfilingInfo = profiling_info;
  table.clCreateUserEvent = [](cl_context context, cl_int* error) {
    const Lock lock = enter();
    cl_event event = created(new _cl_event, error);
    event->context = context;
    event->blockers = 1;
    return event;
  };
  table.clSetUserEventStatus = [](cl_event event, cl_int status) {
    Lock lock = enter();
    if (!is_live(event) || event->queue.get() != nullptr) return CL_INVALID_EVENT;
    if (event->end && !script().user_event_resets) return CL_INVALID_OPERATION;
    set_user_event(event, status);
    advance(lock);
    return CL_SUCCESS;
  };
  table.clSetEventCallback = [](cl_event event, cl_int, Callback::first_type function, void* data) {
    Lock lock = enter();
    if (function == nullptr) return CL_INVALID_VALUE;
    add_callback(lock, event, {function, data});
    return CL_SUCCESS;
  };
}

void* command_extension(std::string_view name) {
  if (name == "clEnqueueCommandBufferKHR") return extension_enqueue<Function::clEnqueueCommandBufferKHR>();
  if (name == "clCreateCommandBufferKHR") return reinterpret_cast<void*>(&create_command_buffer);
  if (name == "clRetainCommandBufferKHR") return reinterpret_cast<void*>(&retain_command_buffer);
  if (name == "clReleaseCommandBufferKHR") return reinterpret_cast<void*>(&release_command_buffer);
  if (name == "clEnqueueMemcpyINTEL") return extension_enqueue<Function::clEnqueueMemcpyINTEL>();
  if (name == "clEnqueueMemFillINTEL") return extension_enqueue<Function::clEnqueueMemFillINTEL>();
  if (name == "clEnqueueMemsetINTEL") return extension_enqueue<Function::clEnqueueMemsetINTEL>();
  if (name == "clEnqueueSVMMemcpyARM") return extension_enqueue<Function::clEnqueueSVMMemcpyARM>();
  if (name == "clEnqueueWaitSemaphoresKHR") return extension_enqueue<Function::clEnqueueWaitSemaphoresKHR>();
  if (name == "clEnqueueSignalSemaphoresKHR") return extension_enqueue<Function::clEnqueueSignalSemaphoresKHR>();
  if (name == "clEnqueueRecordingQCOM") return extension_enqueue<Function::clEnqueueRecordingQCOM>();
  if (name == "clSetStampsFAKE") return reinterpret_cast<void*>(&set_stamps);
  if (name == "clEnqueueMysteryFAKE") return extension_enqueue<Function::clEnqueueBarrier>();
  return vendor_extension(name);
}

}  // namespace kernlap::fake
