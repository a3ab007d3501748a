// Scenarios that use the vendors' extensions.
#include <array>

#include "session.hpp"

/// With the recorder's own type for it, because older headers lack some.
#define KERNLAP_VENDOR(name) session.extension<capture::Pointer<capture::Function::name>>(#name)

namespace kernlap::scenario {
namespace {

using capture::Word;

Word word(const void* handle) { return reinterpret_cast<Word>(handle); }

/// Holds 7,000 bytes at most, and leaks 500.
void usm(Session& session) {
  const Word context = word(session.context);
  const Word device = word(session.devices.front());
  void* host = make(KERNLAP_VENDOR(clHostMemAllocINTEL), context, 0, 1000, 0);
  void* own = make(KERNLAP_VENDOR(clDeviceMemAllocINTEL), context, device, 0, 2000, 0);
  void* shared = make(KERNLAP_VENDOR(clSharedMemAllocINTEL), context, device, 0, 4000, 0);
  check(KERNLAP_VENDOR(clEnqueueMemsetINTEL)(session.queue, shared, 1, 4000, 0, nullptr, nullptr));
  for (int i = 0; i < 3; ++i)
    check(KERNLAP_VENDOR(clEnqueueMemcpyINTEL)(session.queue, CL_FALSE, own, shared, 2000, 0, nullptr, nullptr));
  check(clFinish(session.queue));
  check(KERNLAP_VENDOR(clMemBlockingFreeINTEL)(context, shared));
  make(KERNLAP_VENDOR(clHostMemAllocINTEL), context, 0, 500, 0);
  for (void* block : {host, own}) check(KERNLAP_VENDOR(clMemFreeINTEL)(context, block));
}

void arm(Session& session) {
  std::array<char, 300> bytes{};
  cl_mem imported =
      make(KERNLAP_VENDOR(clImportMemoryARM), word(session.context), 0, 0, word(bytes.data()), bytes.size());
  void* block = KERNLAP_VENDOR(clSVMAllocARM)(session.context, 0, 200, 0);
  check(KERNLAP_VENDOR(clEnqueueSVMMemcpyARM)(session.queue, CL_FALSE, block, bytes.data(), 100, 0, nullptr, nullptr));
  check(clFinish(session.queue));
  KERNLAP_VENDOR(clSVMFreeARM)(session.context, block);
  check(clReleaseMemObject(imported));
  check(KERNLAP_VENDOR(clCommandCopyImageKHR)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
}

void semaphore(Session& session) {
  capture::Semaphore* const handle = make(KERNLAP_VENDOR(clCreateSemaphoreWithPropertiesKHR), word(session.context), 0);
  cl_command_queue other = session.make_queue();
  check(KERNLAP_VENDOR(clEnqueueSignalSemaphoresKHR)(session.queue, 1, &handle, 0, 0, nullptr, nullptr));
  check(KERNLAP_VENDOR(clEnqueueWaitSemaphoresKHR)(other, 1, &handle, 0, 0, nullptr, nullptr));
  for (cl_command_queue queue : {session.queue, other}) check(clFinish(queue));
}

/// A command buffer of three kernels, which runs ten times.
void buffer_of_three(Session& session) {
  cl_command_buffer_khr buffer = make(KERNLAP_VENDOR(clCreateCommandBufferKHR), 1, &session.queue, nullptr);
  const std::size_t size = 8;
  for (const char* name : {"first", "second", "third"}) {
    check(KERNLAP_VENDOR(clCommandNDRangeKernelKHR)(buffer, 0, 0, session.make_kernel(name), 1, nullptr, &size, nullptr,
                                                    0, 0, 0, 0));
  }
  check(KERNLAP_VENDOR(clFinalizeCommandBufferKHR)(word(buffer)));
  for (int run = 0; run < 10; ++run) {
    check(KERNLAP_VENDOR(clEnqueueCommandBufferKHR)(0, nullptr, buffer, 0, nullptr, nullptr));
    check(clFinish(session.queue));
  }
  check(KERNLAP_VENDOR(clReleaseCommandBufferKHR)(buffer));
}

/// Two launches in one of Qualcomm's recordings, which runs ten times, and then one launch on the same queue.
void recording(Session& session) {
  cl_command_queue recordable = session.make_queue();
  capture::RecordingHandle* handle = make(KERNLAP_VENDOR(clNewRecordingQCOM), recordable);
  launch(recordable, session.make_kernel("recorded"), 2);
  check(KERNLAP_VENDOR(clEndRecordingQCOM)(handle));
  for (int run = 0; run < 10; ++run)
    check(KERNLAP_VENDOR(clEnqueueRecordingQCOM)(session.queue, handle, 0, 0, 0, 0, 0, 0, 0, 0, 0, nullptr, nullptr));
  launch(recordable, session.make_kernel("direct"));
  for (cl_command_queue queue : {session.queue, recordable}) check(clFinish(queue));
  check(KERNLAP_VENDOR(clReleaseRecordingQCOM)(handle));
}

}  // namespace

Scenarios vendor_scenarios() {
  return {{"usm", usm},
          {"arm", arm},
          {"semaphore", semaphore},
          {"buffer-of-three", buffer_of_three},
          {"recording", recording}};
}

}  // namespace kernlap::scenario
