// `hook(Call<F>, arguments...)` exists for every entry point: hand-written where overload resolution finds one, and
// otherwise the template at the end.
#pragma once

#include "record/capture/block_hooks.hpp"
#include "record/capture/contexts.hpp"
#include "record/capture/enqueue_hook.hpp"
#include "record/capture/event_hooks.hpp"
#include "record/capture/extensions.hpp"
#include "record/capture/lift/hooks.hpp"
#include "record/capture/program_hooks.hpp"
#include "record/capture/queue_hooks.hpp"
#include "record/capture/stacks.hpp"

namespace kernlap::capture {

template <Function F, class Handle>
  requires kIsOneOf<F, Function::clRetainCommandBufferKHR, Function::clRetainCommandQueue, Function::clRetainContext,
                    Function::clRetainEvent, Function::clRetainKernel, Function::clRetainMemObject,
                    Function::clRetainProgram, Function::clRetainRecordingQCOM, Function::clRetainSemaphoreKHR>
cl_int hook(Call<F>& call, Handle handle) {
  if (call.forward(handle) == CL_SUCCESS) guarded([&] { note_retained(handle); });
  return call.status;
}

template <Function F, class Handle>
  requires kIsOneOf<F, Function::clReleaseCommandBufferKHR, Function::clReleaseEvent, Function::clReleaseKernel,
                    Function::clReleaseMemObject, Function::clReleaseProgram, Function::clReleaseRecordingQCOM,
                    Function::clReleaseSemaphoreKHR>
cl_int hook(Call<F>& call, Handle handle) {
  guarded([&] { note_released(handle); });
  return call.forward(handle);
}

inline cl_int hook(Call<Function::clReleaseContext>& call, cl_context context) {
  bool is_last = true;
  guarded([&] { is_last = note_released(context); });
  if (is_last) collect({.every_queue = true});  // The events that we hold are references to their context.
  return call.forward(context);
}

inline cl_int hook(Call<Function::clGetContextInfo>& call, cl_context context, cl_context_info name, std::size_t size,
                   void* value, std::size_t* size_out) {
  if (name == CL_CONTEXT_REFERENCE_COUNT) collect({.every_queue = true});
  return call.forward(context, name, size, value, size_out);
}

inline void* hook(Call<Function::clGetExtensionFunctionAddress>& call, const char* name) {
  return wrap_extension(call.next, name, call.forward(name));
}

inline void* hook(Call<Function::clGetExtensionFunctionAddressForPlatform>& call, cl_platform_id platform,
                  const char* name) {
  return wrap_extension(call.next, name, call.forward(platform, name));
}

template <Function F, class... Arguments>
auto hook(Call<F>& call, Arguments... arguments) {
  using Result = decltype(call.real(arguments...));
  if constexpr (kEnqueues<F>) {
    return enqueue(call, arguments...);
  } else {
    Result result = call.forward(arguments...);
    if constexpr (std::is_same_v<Result, cl_mem>) {
      if (result != nullptr) guarded([&] { record_memory_object(call, result); });
    } else if constexpr (std::is_same_v<Result, cl_kernel>) {
      if (result != nullptr) guarded([&] { describe_kernel(call.next, result); });
    } else if constexpr (std::is_same_v<Result, cl_context> || std::is_same_v<Result, Semaphore*>) {
      if (result != nullptr) guarded([&] { note_created(result); });
    }
    return result;
  }
}

/// Runs F's hook. It is kept out of line, because many small thunks call it.
template <Function F, class... Arguments>
[[gnu::noinline]] auto run_hook(const Dispatch& next, Pointer<F> real, Arguments... arguments) {
  follow_requests();
  if constexpr (kIsOneOf<F, Function::clGetEventInfo, Function::clGetCommandQueueInfo, Function::clGetDeviceInfo,
                         Function::clWaitForEvents>) {
    if (this_thread.muted) return real(arguments...);
  } else if constexpr ((kEnqueues<F> && !kFreesLater<F>) || F == Function::clSetKernelArg) {
    if constexpr (kEnqueues<F> && F != Function::clEnqueueCommandBufferKHR) {
      if (open_recordings.load(std::memory_order_relaxed) > 0) [[unlikely]] {
        if (RecordingHandle* recording = recording_on(std::get<0>(std::tie(arguments...))))
          return add_to_recording<F>(next, recording, real, arguments...);
      }
    }
    // The other hooks run even when nothing records, so that an instrument can start at any time.
    if (!is_recording() && !lift::is_wanted.load(std::memory_order_relaxed)) return real(arguments...);
  }
  const InsideHook inside;
  Call<F> call{{next, inside.thread, F}, real};
  if constexpr (has_stack(F)) {
    if (records_stacks.load(std::memory_order_acquire)) call.stack = current_stack(inside.thread);
  }
  if constexpr (lift::kIsBuilt && requires { lift::around(call, arguments...); }) {
    if (lift::is_wanted.load(std::memory_order_acquire)) [[unlikely]]
      return lift::around(call, arguments...);
  }
  return hook(call, arguments...);
}

}  // namespace kernlap::capture
