// Scenarios for what only real drivers do.
#include <iostream>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// Prints the status of asking for a stamp after the event's queue has gone.
void stamps_after_release(Session& session) {
  cl_command_queue queue = session.make_queue();
  cl_event event = launch_after(queue, session.make_kernel("work"));
  check(clFinish(queue));
  check(clReleaseCommandQueue(queue));
  for (int i = 0; i < 8; ++i) session.make_buffer(64);  // Reuses the queue's memory.
  cl_ulong stamp = 0;
  std::cout << clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, nullptr) << '\n';
}

/// Makes and releases sub-devices of one compute unit, and then of two.
void sub_devices(Session& session) {
  for (int round = 0; round < 12; ++round) {
    const std::array<cl_device_partition_property, 4> counts{CL_DEVICE_PARTITION_BY_COUNTS, 1 + round / 6};
    cl_device_id part = nullptr;
    check(clCreateSubDevices(session.devices[0], counts.data(), 1, &part, nullptr));
    cl_context context = make(clCreateContext, nullptr, 1, &part, nullptr, nullptr);
    check(clReleaseCommandQueue(make(clCreateCommandQueue, context, part, 0)));
    check(clReleaseContext(context));
    check(clReleaseDevice(part));
  }
}

/// Replays a command buffer, which fills 32 MB, five times.
void command_buffer(Session& session) {
  constexpr std::size_t kBytes = 32 << 20;
  cl_command_buffer_khr buffer = make(KERNLAP_EXTENSION(clCreateCommandBufferKHR), 1, &session.queue, nullptr);
  const char* source = "kernel void fill(global uchar* bytes) { bytes[get_global_id(0)] = 1; }";
  cl_program program = make(clCreateProgramWithSource, session.context, 1, &source, nullptr);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  cl_kernel kernel = make(clCreateKernel, program, "fill");
  cl_mem bytes = session.make_buffer(kBytes);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&bytes)));
  check(KERNLAP_EXTENSION(clCommandNDRangeKernelKHR)(buffer, nullptr, nullptr, kernel, 1, nullptr, &kBytes, nullptr, 0,
                                                     nullptr, nullptr, nullptr));
  check(KERNLAP_EXTENSION(clFinalizeCommandBufferKHR)(buffer));
  for (int replay = 0; replay < 5; ++replay) {
    check(KERNLAP_EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, buffer, 0, nullptr, nullptr));
    check(clFinish(session.queue));
  }
}

/// Links two programs that each have a kernel "same", with a callback that takes a reference, and launches both.
void link_callback(Session& session) {
  for (const char* source : {"kernel void same() {}", "kernel void same() { barrier(CLK_LOCAL_MEM_FENCE); }"}) {
    cl_program part = make(clCreateProgramWithSource, session.context, 1, &source, nullptr);
    check(clCompileProgram(part, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
    const auto retain = [](cl_program linked, void*) { check(clRetainProgram(linked)); };
    cl_program program = make(clLinkProgram, session.context, 0, nullptr, "", 1, &part, +retain, nullptr);
    check(clReleaseProgram(program));
    launch(session.queue, make(clCreateKernel, program, "same"));
  }
  check(clFinish(session.queue));
}

/// Compiles one source with two sets of options, and links and launches each.
void link_variants(Session& session) {
  const char* source = "kernel void same() { if (N) barrier(CLK_LOCAL_MEM_FENCE); }";
  for (const char* options : {"-DN=0", "-DN=1"}) {
    cl_program part = make(clCreateProgramWithSource, session.context, 1, &source, nullptr);
    check(clCompileProgram(part, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
    cl_program program = make(clLinkProgram, session.context, 0, nullptr, "", 1, &part, nullptr, nullptr);
    launch(session.queue, make(clCreateKernel, program, "same"));
  }
  check(clFinish(session.queue));
}

}  // namespace

Scenarios driver_scenarios() {
  return {{"stamps-after-release", stamps_after_release},
          {"sub-devices", sub_devices},
          {"command-buffer", command_buffer},
          {"link-variants", link_variants},
          {"link-callback", link_callback}};
}

}  // namespace kernlap::scenario
