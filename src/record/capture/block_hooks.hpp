// Hooks for memory that is a pointer and no cl_mem: SVM, Arm's SVM and Intel's USM.
#pragma once

#include "record/capture/enqueue_hook.hpp"

namespace kernlap::capture {

template <Function F>
inline constexpr bool kFreesLater = kIsOneOf<F, Function::clEnqueueSVMFree, Function::clEnqueueSVMFreeARM>;

template <Function F>
  requires kIsOneOf<F, Function::clSVMAlloc, Function::clSVMAllocARM>
void* hook(Call<F>& call, cl_context context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
  void* block = call.forward(context, flags, size, alignment);
  if (block != nullptr) guarded([&] { record_svm_block(call, block, size, flags); });
  return block;
}

template <Function F, class... Arguments>
  requires kIsOneOf<F, Function::clHostMemAllocINTEL, Function::clDeviceMemAllocINTEL, Function::clSharedMemAllocINTEL,
                    Function::clSVMAllocWithPropertiesKHR>
void* hook(Call<F>& call, Arguments... arguments) {
  const std::size_t size = std::get<(F == Function::clHostMemAllocINTEL ? 2 : 3)>(std::tie(arguments...));
  void* block = call.forward(arguments...);
  if (block != nullptr) guarded([&] { record_svm_block(call, block, size, 0); });
  return block;
}

template <Function F, class... Arguments>
  requires kIsOneOf<F, Function::clSVMFree, Function::clSVMFreeARM, Function::clMemFreeINTEL,
                    Function::clMemBlockingFreeINTEL, Function::clSVMFreeWithPropertiesKHR>
auto hook(Call<F>& call, Arguments... arguments) {
  guarded([&] { note_allocation_released(std::get<sizeof...(Arguments) - 1>(std::tie(arguments...))); });
  return call.forward(arguments...);
}

template <Function F>
  requires kFreesLater<F>
cl_int hook(Call<F>& call, cl_command_queue queue, cl_uint count, void** blocks,
            void(CL_CALLBACK* callback)(cl_command_queue, cl_uint, void**, void*), void* data, cl_uint wait_count,
            const cl_event* waits, cl_event* event) {
  const cl_int status = enqueue(call, queue, count, blocks, callback, data, wait_count, waits, event);
  // A callback, if there is one, frees the blocks itself.
  if (status == CL_SUCCESS && blocks != nullptr && callback == nullptr)
    guarded([&] { std::for_each_n(blocks, count, note_allocation_released); });
  return status;
}

}  // namespace kernlap::capture
