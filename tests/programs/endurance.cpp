// A scenario that goes on until it is killed or told to stop.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// A file that the test shares.
struct Progress {
  std::atomic<long> pid;
  std::atomic<long> returned;  ///< How many launches have.
  std::atomic<long> stop;
};

/// Ten launches, with a new object of each kind that the recorder keeps something about.
void churn(const Session& session, cl_program program, Progress& progress) {
  cl_command_queue own = session.make_queue();
  cl_kernel kernel = make(clCreateKernel, program, "work");
  cl_mem buffer = session.make_buffer(64);
  cl_event gate = session.make_user_event();
  const cl_ulong duration = 1000;
  check(clSetKernelArg(kernel, 0, sizeof duration, &duration));
  cl_event gated = launch_after(own, kernel, {gate});
  ++progress.returned;
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  for (int i = 1; i < 10; ++i, ++progress.returned) launch(i % 2 == 0 ? own : session.queue, kernel);
  check(clWaitForEvents(1, &gated));
  check(clFinish(own));
  check(clFinish(session.queue));
  check(clReleaseEvent(gated));
  check(clReleaseEvent(gate));
  check(clReleaseMemObject(buffer));
  check(clReleaseKernel(kernel));
  check(clReleaseCommandQueue(own));
}

/// endure FILE THREADS MICROSECONDS: each thread rests that long between rounds, and is replaced after 50 of them.
void endure(Session& session) {
  const int file = open(session.arguments.at(0).c_str(), O_RDWR);
  void* shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  check(shared != MAP_FAILED ? CL_SUCCESS : CL_INVALID_VALUE);
  auto& progress = *static_cast<Progress*>(shared);
  cl_program program = nullptr;
  check(clGetKernelInfo(session.make_kernel("work"), CL_KERNEL_PROGRAM, sizeof(cl_program),
                        static_cast<void*>(&program), nullptr));
  progress.pid = getpid();

  const auto rounds = [&] {
    for (int round = 0; round < 50 && progress.stop == 0; ++round) {
      churn(session, program, progress);
      std::this_thread::sleep_for(std::chrono::microseconds(session.number(2)));
    }
  };
  std::vector<std::jthread> workers(session.number(1));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      while (progress.stop == 0) std::thread(rounds).join();
    });
  }
}

}  // namespace

Scenarios endurance_scenarios() { return {{"endure", endure}}; }

}  // namespace kernlap::scenario
