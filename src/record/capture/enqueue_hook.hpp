// The one hook behind every clEnqueue* function.
#pragma once

#include "record/capture/collector.hpp"
#include "record/capture/command_buffers.hpp"
#include "record/capture/commands.hpp"
#include "record/capture/describe_work.hpp"
#include "record/capture/events.hpp"
#include "record/capture/programs.hpp"
#include "record/capture/queues.hpp"
#include "record/capture/recordings.hpp"
#include "record/capture/semaphores.hpp"

namespace kernlap::capture {

template <Function F>
inline constexpr bool kEnqueues = kFunctionNames[static_cast<std::size_t>(F)].starts_with("clEnqueue");

/// The position of the first T among Types, or 0.
template <class T, class... Types>
constexpr std::size_t position_of() {
  constexpr std::array kMatches{std::is_same_v<T, Types>...};
  return static_cast<std::size_t>(std::ranges::find(kMatches, true) - kMatches.begin()) % kMatches.size();
}

template <Function F, class... Arguments>
auto enqueue(Call<F>& call, Arguments... values) {
  constexpr std::size_t kEvent = position_of<cl_event*, Arguments...>();
  constexpr std::size_t kWaitList = position_of<const cl_event*, Arguments...>();
  constexpr std::size_t kBlocking = blocking_position<F>();
  const auto arguments = std::tie(values...);
  constexpr bool kLaunches = kIsOneOf<F, Function::clEnqueueNDRangeKernel, Function::clEnqueueTask>;
  bool blocking = false;
  if constexpr (kBlocking != 0) blocking = std::get<kBlocking>(arguments) != CL_FALSE;
  if (blocking) collect_before_wait(call.thread);
  call.begin = host_now();
  const bool in_trace = is_in_window(call.begin);
  const bool for_instruments = has_instruments();
  if (!in_trace && !for_instruments) {
    rest_if_over(call.begin);
    return call.real(values...);
  }
  // Only its event tells which queue a command buffer went to.
  const bool is_optional = is_sampling() && !for_instruments && F != Function::clEnqueueCommandBufferKHR;
  Enqueued enqueued{
      .blocking = blocking, .sampled = !is_optional || draw_sample(call.thread.random), .in_trace = in_trace};

  // The driver writes to a variable of ours, so that we can tell whether it wrote, and so that a wait list which
  // shares the program's variable can still be read afterwards.
  cl_event* program_event = nullptr;
  auto* const unwritten = reinterpret_cast<cl_event>(&enqueued);
  cl_event event = unwritten;
  if constexpr (kEvent != 0) {
    program_event = std::get<kEvent>(arguments);
    // clEnqueueMarker must still refuse a null pointer.
    if (program_event != nullptr || (enqueued.sampled && F != Function::clEnqueueMarker))
      std::get<kEvent>(arguments) = &event;
  }
  if (blocking) {
    guarded([&] { enqueued.last_id_before = last_event_id(); });
    call.announce();
  }
  // On a CPU device, a kernel can crash the process before its enqueue has returned.
  [[maybe_unused]] KernelFacts kernel;
  if constexpr (kLaunches) {
    guarded([&] { kernel = known_kernel(std::get<1>(arguments)); });
    call.announce(kernel.id);
  }

  if constexpr (F == Function::clEnqueueCommandBufferKHR)
    guarded([&] { enqueued.start_marker = mark_start(call, values...); });

  auto result = call.invoke(values...);
  if constexpr (kEvent != 0) {
    // A queue of cl_intel_command_queue_families may be unable to make events.
    if (call.status == CL_INVALID_EVENT && program_event == nullptr &&
        std::exchange(std::get<kEvent>(arguments), nullptr) != nullptr)
      result = call.invoke(values...);
  }

  enqueued.event = event != unwritten ? event : nullptr;
  enqueued.program_has_event = program_event != nullptr;
  if (call.status == CL_SUCCESS) {
    if constexpr (F != Function::clEnqueueCommandBufferKHR) enqueued.queue = std::get<0>(arguments);
    if constexpr (kWaitList != 0) {
      if (const cl_event* list = std::get<kWaitList>(arguments))
        enqueued.waits = {list, std::get<kWaitList - 1>(arguments)};
    }
    guarded([&] {
      trace::Command command = describe_work<F>(call.next, arguments);
      if constexpr (kLaunches) {
        if (kernel.id == 0) kernel = describe_kernel(call.next, std::get<1>(arguments));
        command.kernel = kernel.id;
        command.kernel_object = is_sampling() ? kernel.object : 0;
        command.arguments = kernel.arguments >> 43 | 1;  // 21 bits are stored in 3 bytes.
        const trace::Id device = watch_of(call, enqueued.queue).definition().device;
        if (kernel.last_device != device) record_needs(call.next, std::get<1>(arguments), enqueued.queue, device);
      }
      if constexpr (F == Function::clEnqueueWaitSemaphoresKHR)
        record_semaphore_waits(call, {std::get<2>(arguments), std::get<1>(arguments)});
      record_command(call, enqueued, command);
      if constexpr (F == Function::clEnqueueSignalSemaphoresKHR)
        note_signals({std::get<2>(arguments), std::get<1>(arguments)}, command.id);
      if constexpr (F == Function::clEnqueueCommandBufferKHR) record_members(call, std::get<2>(arguments), command.id);
      if constexpr (F == Function::clEnqueueRecordingQCOM) {
        if (changes_sizes(values...)) forget_sizes(std::get<1>(arguments));
        record_members(call, std::get<1>(arguments), command.id);
      }
    });
  } else {
    call.record();
    if (enqueued.start_marker != nullptr) call.next.clReleaseEvent(enqueued.start_marker);
    // A blocking command behind a failed event fails after it has made its own.
    if (enqueued.event != nullptr && program_event == nullptr &&
        call.status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
      call.next.clReleaseEvent(enqueued.event);
    }
  }
  if (program_event != nullptr && event != unwritten) *program_event = event;
  return result;
}

}  // namespace kernlap::capture
