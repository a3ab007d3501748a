// `hook(Call<F>, arguments...)` exists for every entry point: hand-written where overload resolution finds one, and
// otherwise the template at the end.
#pragma once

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
                    Function::clRetainProgram>
cl_int hook(Call<F>& call, Handle handle) {
  if (call.forward(handle) == CL_SUCCESS) guarded([&] { note_retained(handle); });
  return call.status;
}

template <Function F, class Handle>
  requires kIsOneOf<F, Function::clReleaseCommandBufferKHR, Function::clReleaseEvent, Function::clReleaseKernel,
                    Function::clReleaseMemObject, Function::clReleaseProgram>
cl_int hook(Call<F>& call, Handle handle) {
  guarded([&] { note_released(handle); });
  return call.forward(handle);
}

inline void* hook(Call<Function::clSVMAlloc>& call, cl_context context, cl_svm_mem_flags flags, std::size_t size,
                  cl_uint alignment) {
  void* block = call.forward(context, flags, size, alignment);
  if (block != nullptr) guarded([&] { record_svm_block(call, block, size, flags); });
  return block;
}

inline void hook(Call<Function::clSVMFree>& call, cl_context context, void* block) {
  guarded([&] { note_allocation_released(block); });
  call.forward(context, block);
}

inline cl_int hook(Call<Function::clEnqueueSVMFree>& call, cl_command_queue queue, cl_uint count, void** blocks,
                   void(CL_CALLBACK* callback)(cl_command_queue, cl_uint, void**, void*), void* data,
                   cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const cl_int status = enqueue(call, queue, count, blocks, callback, data, wait_count, waits, event);
  // A callback, if there is one, frees the blocks itself.
  if (status == CL_SUCCESS && blocks != nullptr && callback == nullptr)
    guarded([&] { std::for_each_n(blocks, count, note_allocation_released); });
  return status;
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
    } else if constexpr (std::is_same_v<Result, cl_context>) {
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
  } else if constexpr ((kEnqueues<F> && F != Function::clEnqueueSVMFree) || F == Function::clSetKernelArg) {
    // The other hooks run even when nothing records, so that an instrument can start at any time.
    if (!is_recording() && !lift::is_wanted.load(std::memory_order_relaxed)) return real(arguments...);
  }
  const InsideHook inside;
  Call<F> call{{next, inside.thread, F}, real};
  if constexpr (has_stack(F)) {
    if (records_stacks.load(std::memory_order_acquire)) call.stack = current_stack(inside.thread);
  }
  if constexpr (requires { lift::around(call, arguments...); }) {
    if (lift::is_wanted.load(std::memory_order_acquire)) [[unlikely]]
      return lift::around(call, arguments...);
  }
  return hook(call, arguments...);
}

}  // namespace kernlap::capture
