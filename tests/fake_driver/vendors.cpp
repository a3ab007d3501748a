// The vendors' extension functions that enqueue nothing.
#include <cstdlib>

#include "objects.hpp"

namespace kernlap::fake {
namespace {

using capture::RecordingHandle;
using capture::Word;

template <class Result>
Result with_success(Result result, cl_int* error) {
  if (error != nullptr) *error = CL_SUCCESS;
  return result;
}

void* allocate_on_host(Word, Word, std::size_t size, Word, cl_int* error) {
  return with_success(std::malloc(size), error);
}

void* allocate_on_device(Word, Word, Word, std::size_t size, Word, cl_int* error) {
  return with_success(std::malloc(size), error);
}

cl_int free_block(Word, void* block) {
  std::free(block);
  return CL_SUCCESS;
}

cl_mem import_memory(cl_context context, cl_mem_flags flags, Word, void*, std::size_t size, cl_int* error) {
  return dispatch_table().clCreateBuffer(context, flags, size, nullptr, error);
}

void* create_semaphore(Word, Word, cl_int* error) {
  static char only;
  return with_success(&only, error);
}

/// Its handle is its queue's.
RecordingHandle* begin_recording(cl_command_queue queue, cl_int* error) {
  const Lock lock = enter();
  queue->is_recording = true;
  return with_success(reinterpret_cast<RecordingHandle*>(queue), error);
}

cl_int end_recording(cl_command_queue recording) {
  const Lock lock = enter();
  recording->is_recording = false;
  return CL_SUCCESS;
}

/// Whatever its arguments are.
cl_int succeed() { return CL_SUCCESS; }

/// Shows that arguments on the stack arrive.
cl_int check_twelve(Word first, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word last) {
  return first == 1 && last == 12 ? CL_SUCCESS : CL_INVALID_VALUE;
}

}  // namespace

void* vendor_extension(std::string_view name) {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  if (name == "clHostMemAllocINTEL") return address(allocate_on_host);
  if (name == "clDeviceMemAllocINTEL" || name == "clSharedMemAllocINTEL") return address(allocate_on_device);
  if (name == "clMemFreeINTEL" || name == "clMemBlockingFreeINTEL") return address(free_block);
  if (name == "clSVMAllocARM") return address(dispatch_table().clSVMAlloc);
  if (name == "clSVMFreeARM") return address(dispatch_table().clSVMFree);
  if (name == "clImportMemoryARM") return address(import_memory);
  if (name == "clCreateSemaphoreWithPropertiesKHR") return address(create_semaphore);
  if (name == "clNewRecordingQCOM") return address(begin_recording);
  if (name == "clEndRecordingQCOM") return address(end_recording);
  if (name == "clCommandCopyImageKHR") return address(check_twelve);
  if (name == "clCommandNDRangeKernelKHR" || name == "clFinalizeCommandBufferKHR" || name == "clReleaseRecordingQCOM")
    return address(succeed);
  return nullptr;
}

}  // namespace kernlap::fake
