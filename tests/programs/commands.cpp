// Scenarios about what one thread enqueues, builds and allocates.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// launches COUNT DURATION PER_FINISH [PAUSE_US]
void launches(Session& session) {
  cl_kernel kernel = session.make_kernel("work", session.number(1));
  for (long left = session.number(0); left > 0; left -= session.number(2)) {
    launch(session.queue, kernel, std::min(left, session.number(2)));
    check(clFinish(session.queue));
    if (session.arguments.size() > 3) std::this_thread::sleep_for(std::chrono::microseconds(session.number(3)));
  }
  std::cout << "done\n";
}

/// storm COUNT PER_FINISH: sets two arguments per launch, and prints its peak memory in KiB and its most events.
void storm(Session& session) {
  cl_kernel kernel = session.make_kernel("work", 0);
  const cl_ulong zero = 0;
  const long count = session.number(0);
  const long per_finish = session.number(1);
  for (long i = 1; i <= count; ++i) {
    for (const cl_uint argument : {0, 1}) check(clSetKernelArg(kernel, argument, sizeof zero, &zero));
    launch(session.queue, kernel);
    if (i % per_finish == 0) check(clFinish(session.queue));
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << usage.ru_maxrss << ' ' << session.counter("most_events") << '\n';
}

/// kernels NAME DURATION ...: launches each once, and releases it before it has run.
void kernels(Session& session) {
  for (std::size_t i = 0; i < session.arguments.size(); i += 2) {
    cl_kernel kernel = session.make_kernel(session.arguments[i], session.number(i + 1));
    launch(session.queue, kernel);
    check(clReleaseKernel(kernel));
  }
  check(clFinish(session.queue));
}

void enqueue_for_buffers(Session& session, void* host) {
  cl_command_queue queue = session.queue;
  cl_mem a = session.make_buffer(1024);
  cl_mem b = session.make_buffer(1024);
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> box{8, 4, 2};
  const std::size_t* zero = origin.data();
  check(clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, 1000, host, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue, a, CL_FALSE, 8, 4, host, 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, a, b, 0, 0, 100, 0, nullptr, nullptr));
  check(clEnqueueFillBuffer(queue, a, zero, 4, 0, 200, 0, nullptr, nullptr));
  check(clEnqueueWriteBufferRect(queue, a, CL_FALSE, zero, zero, box.data(), 0, 0, 0, 0, host, 0, nullptr, nullptr));
  check(clEnqueueReadBufferRect(queue, a, CL_TRUE, zero, zero, box.data(), 0, 0, 0, 0, host, 0, nullptr, nullptr));
  check(clEnqueueCopyBufferRect(queue, a, b, zero, zero, box.data(), 0, 0, 0, 0, 0, nullptr, nullptr));
  void* mapped = make(clEnqueueMapBuffer, queue, a, CL_TRUE, CL_MAP_READ, 0, 300, 0, nullptr, nullptr);
  check(clEnqueueUnmapMemObject(queue, a, mapped, 0, nullptr, nullptr));
  check(clEnqueueMigrateMemObjects(queue, 1, &a, 0, 0, nullptr, nullptr));
}

void enqueue_for_images(Session& session, void* host) {
  cl_command_queue queue = session.queue;
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
  cl_mem a = make(clCreateImage, session.context, CL_MEM_READ_WRITE, &format, &shape, nullptr);
  cl_mem b = make(clCreateImage, session.context, CL_MEM_READ_WRITE, &format, &shape, nullptr);
  cl_mem buffer = session.make_buffer(1024);
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> box{8, 4, 1};
  const std::size_t* zero = origin.data();
  std::size_t pitch = 0;
  check(clEnqueueWriteImage(queue, a, CL_FALSE, zero, box.data(), 0, 0, host, 0, nullptr, nullptr));
  check(clEnqueueReadImage(queue, a, CL_TRUE, zero, box.data(), 0, 0, host, 0, nullptr, nullptr));
  check(clEnqueueCopyImage(queue, a, b, zero, zero, box.data(), 0, nullptr, nullptr));
  check(clEnqueueFillImage(queue, a, zero, zero, box.data(), 0, nullptr, nullptr));
  check(clEnqueueCopyImageToBuffer(queue, a, buffer, zero, box.data(), 0, 0, nullptr, nullptr));
  check(clEnqueueCopyBufferToImage(queue, buffer, a, 0, zero, box.data(), 0, nullptr, nullptr));
  make(clEnqueueMapImage, queue, a, CL_TRUE, CL_MAP_READ, zero, box.data(), &pitch, nullptr, 0, nullptr, nullptr);
}

void enqueue_for_svm(Session& session, void* host) {
  cl_command_queue queue = session.queue;
  void* block = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 512, 0);
  const void* constant_block = block;
  check(clEnqueueSVMMemFill(queue, block, host, 4, 512, 0, nullptr, nullptr));
  check(clEnqueueSVMMemcpy(queue, CL_TRUE, block, host, 256, 0, nullptr, nullptr));
  check(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, block, 128, 0, nullptr, nullptr));
  check(clEnqueueSVMUnmap(queue, block, 0, nullptr, nullptr));
  check(clEnqueueSVMMigrateMem(queue, 1, &constant_block, nullptr, 0, 0, nullptr, nullptr));
  check(clEnqueueSVMFree(queue, 1, &block, nullptr, nullptr, 0, nullptr, nullptr));
}

/// every-command [svm] [legacy]
void every_command(Session& session) {
  cl_command_queue queue = session.queue;
  std::array<char, 1024> host{};
  enqueue_for_buffers(session, host.data());
  enqueue_for_images(session, host.data());
  if (std::ranges::count(session.arguments, "svm") > 0) enqueue_for_svm(session, host.data());

  cl_kernel kernel = session.make_kernel("work");
  const std::array<std::size_t, 2> global{32, 6};
  const std::array<std::size_t, 2> local{8, 2};
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, global.data(), nullptr, 0, nullptr, nullptr));
  check(clEnqueueNDRangeKernel(queue, kernel, 2, local.data(), global.data(), local.data(), 0, nullptr, nullptr));
  check(clEnqueueTask(queue, kernel, 0, nullptr, nullptr));
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, nullptr));
  check(clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr));
  if (std::ranges::count(session.arguments, "legacy") > 0) {
    cl_event marker = nullptr;
    check(clEnqueueMarker(queue, &marker));
    check(clEnqueueWaitForEvents(queue, 1, &marker));
    check(clEnqueueBarrier(queue));
    check(clEnqueueNativeKernel(queue, [](void*) {}, nullptr, 0, 0, nullptr, nullptr, 0, nullptr, nullptr));
  }
  check(clFinish(queue));
}

/// One kernel name with two sets of build options, two sizes and two devices; then a build that fails.
void variants(Session& session) {
  const std::size_t items = 128;
  for (int repeat = 0; repeat < 3; ++repeat) launch(session.queue, session.make_kernel("same", 100, "-DN=1"));
  cl_kernel other = session.make_kernel("same", 200, "-DN=2");
  check(clEnqueueNDRangeKernel(session.queue, other, 1, nullptr, &items, nullptr, 0, nullptr, nullptr));
  cl_command_queue second = session.make_queue(0, 1);
  launch(second, other, 2);
  check(clFinish(second));
  check(clFinish(session.queue));
  const char* text = "";
  clBuildProgram(make(clCreateProgramWithSource, session.context, 1, &text, nullptr), 0, nullptr, "-bad-option",
                 nullptr, nullptr);
}

/// The peak is 1000 + 500 + 64, while only a sub-buffer keeps the 1000 alive. 70 bytes leak.
void memory(Session& session) {
  cl_mem parent = session.make_buffer(1000);
  const cl_buffer_region region{0, 400};
  cl_mem view = make(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  check(clReleaseMemObject(parent));
  cl_mem retained = session.make_buffer(500);
  check(clRetainMemObject(retained));
  check(clReleaseMemObject(retained));
  auto* block = static_cast<char*>(clSVMAlloc(session.context, CL_MEM_READ_WRITE, 64, 0));
  check(clReleaseMemObject(make(clCreateBuffer, session.context, CL_MEM_USE_HOST_PTR, 32, block + 32)));
  clSVMFree(session.context, block);
  check(clReleaseMemObject(view));
  check(clReleaseMemObject(session.make_buffer(900)));
  check(clReleaseMemObject(retained));
  session.make_buffer(70);
}

void enqueued_free(Session& session) {
  void* block = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 64, 0);
  check(clEnqueueSVMFree(session.queue, 1, &block, nullptr, nullptr, 0, nullptr, nullptr));
  check(clFinish(session.queue));
}

void extensions(Session& session) {
  cl_command_buffer_khr buffer = make(KERNLAP_EXTENSION(clCreateCommandBufferKHR), 1, &session.queue, nullptr);
  cl_event gate = session.make_user_event();
  launch_after(session.queue, session.make_kernel("before", 50'000'000), {gate});
  check(KERNLAP_EXTENSION(clEnqueueCommandBufferKHR)(1, &session.queue, buffer, 0, nullptr, nullptr));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(KERNLAP_EXTENSION(clEnqueueMemcpyINTEL)(session.queue, CL_FALSE, nullptr, nullptr, 96, 0, nullptr, nullptr));
  check(KERNLAP_EXTENSION(clEnqueueMemFillINTEL)(session.queue, nullptr, nullptr, 4, 48, 0, nullptr, nullptr));
  check(session.extension<decltype(&clEnqueueBarrier)>("clEnqueueMysteryFAKE")(session.queue));
  check(clFinish(session.queue));
}

/// Runs a command buffer over two queues, and prints how many events are left.
void wide_buffer(Session& session) {
  const std::array queues{session.queue, session.make_queue()};
  cl_command_buffer_khr buffer = make(KERNLAP_EXTENSION(clCreateCommandBufferKHR), 2, queues.data(), nullptr);
  check(KERNLAP_EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, buffer, 0, nullptr, nullptr));
  check(clFinish(session.queue));
  std::cout << session.counter("events") << '\n';
}

/// Waits with clFlush and then clFinish, from which some drivers return early, and then properly.
void flush_and_finish(Session& session) {
  cl_event event = launch_after(session.queue, session.make_kernel("work", 200'000'000));
  check(clFlush(session.queue));
  check(clFinish(session.queue));
  check(clWaitForEvents(1, &event));
}

/// steady-loop DURATION: twelve iterations of a kernel that long, and one of a millisecond.
void steady_loop(Session& session) {
  const std::array kernels{session.make_kernel("changed", session.number(0)), session.make_kernel("steady", 1'000'000)};
  for (int iteration = 0; iteration < 12; ++iteration) {
    for (cl_kernel kernel : kernels) launch(session.queue, kernel);
    check(clFinish(session.queue));
  }
}

}  // namespace

Scenarios command_scenarios() {
  return {{"launches", launches},
          {"storm", storm},
          {"kernels", kernels},
          {"every-command", every_command},
          {"variants", variants},
          {"memory", memory},
          {"extensions", extensions},
          {"flush-and-finish", flush_and_finish},
          {"steady-loop", steady_loop},
          {"wide-buffer", wide_buffer},
          {"enqueued-free", enqueued_free}};
}

}  // namespace kernlap::scenario
