// Scenarios for --capture, and for what the trace says of each kernel.
#include <iostream>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

cl_kernel kernel_taking(const Session& session, const std::string& name, cl_mem memory, cl_uint index = 1) {
  cl_kernel kernel = session.make_kernel(name);
  check(clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&memory)));
  return kernel;
}

/// gates: on a thread each, a launch behind a user event that is set, one that fails, and one that is never set.
void gates(Session& session) {
  const auto behind_gate = [&](const char* name, cl_int status) {
    cl_event gate = session.make_user_event();
    cl_event done =
        launch_after(session.make_queue(), kernel_taking(session, name, session.make_buffer(9'000'000)), {gate});
    if (status > CL_COMPLETE) return;
    check(clSetUserEventStatus(gate, status));
    if ((clWaitForEvents(1, &done) == CL_SUCCESS) != (status == CL_COMPLETE)) std::abort();
  };
  const std::jthread opened(behind_gate, "opened", CL_COMPLETE);
  const std::jthread failed(behind_gate, "failed", -1);
  const std::jthread shut(behind_gate, "shut", CL_QUEUED);
}

/// uncapturable: launches that cannot be captured, and one that the driver first refuses.
void uncapturable(Session& session) {
  launch(session.queue, kernel_taking(session, "piped", make(clCreatePipe, session.context, 0, 4, 4, nullptr)));
  launch(session.queue, kernel_taking(session, "huge", session.make_buffer(3'000'000'000)));
  launch(session.queue, kernel_taking(session, "unset", session.make_buffer(64), 2));
  cl_kernel retried = kernel_taking(session, "retried", session.make_buffer(64));
  const std::array<std::size_t, 4> sizes{1, 1, 1, 1};
  std::cout << clEnqueueNDRangeKernel(session.queue, retried, 4, nullptr, sizes.data(), nullptr, 0, nullptr, nullptr)
            << '\n';
  launch(session.queue, retried, 2);
  check(clFinish(session.queue));
}

/// kernel-objects: launches many objects of one kernel. Prints how many questions about it the driver has had after
/// each.
void kernel_objects(Session& session) {
  cl_program program = nullptr;
  check(clGetKernelInfo(session.make_kernel("work"), CL_KERNEL_PROGRAM, sizeof(cl_program),
                        static_cast<void*>(&program), nullptr));
  for (int round = 0; round < 3; ++round) {
    launch(session.queue, make(clCreateKernel, program, "work"), 5);
    std::cout << session.counter("work_group_queries") << '\n';
  }
  check(clFinish(session.queue));
}

}  // namespace

Scenarios capture_scenarios() {
  return {{"gates", gates}, {"uncapturable", uncapturable}, {"kernel-objects", kernel_objects}};
}

}  // namespace kernlap::scenario
