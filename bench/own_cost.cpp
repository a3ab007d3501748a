// own_cost bare|timed LAUNCHES
//
// For the fake driver, whose kernels then take no time. Prints the nanoseconds for a clock read, a clSetKernelArg and a
// launch from 30 frames deep, each from the fastest of many batches. own_cost.py runs it.
#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include "base/clock.hpp"

namespace {

constexpr long kPerFinish = 100;
/// Enough to fill several chunks of a trace, so that their cost is in every batch.
constexpr long kBatch = 10'000;

template <class Action>
double best_time(long repeats, long step, Action action) {
  kernlap::Nanoseconds best = INT64_MAX;
  for (long done = 0; done < repeats; done += kBatch) {
    const kernlap::Nanoseconds begin = kernlap::host_now();
    for (long i = 0; i < kBatch; i += step) action();
    best = std::min(best, kernlap::host_now() - begin);
  }
  return static_cast<double>(best) / kBatch;
}

/// Runs `action` this many frames deeper, each of another function.
template <int Depth, class Action>
[[gnu::noinline]] void deeper(const Action& action) {
  if constexpr (Depth > 1) {
    deeper<Depth - 1>(action);
  } else {
    action();
  }
  asm volatile("");  // Or the call would be a jump.
}

void read_and_release(cl_event event) {
  cl_ulong stamp = 0;
  for (cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; ++name)
    clGetEventProfilingInfo(event, name, sizeof stamp, &stamp, nullptr);
  clReleaseEvent(event);
}

}  // namespace

int main(int argc, char** argv) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (argc != 3 || clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
    std::fputs("usage: own_cost bare|timed LAUNCHES, with OCL_ICD_VENDORS set to the fake driver\n", stderr);
    return 2;
  }
  const bool timed = argv[1] == std::string("timed");
  const long repeats = std::max(std::atol(argv[2]), kBatch);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, timed ? CL_QUEUE_PROFILING_ENABLE : 0, nullptr);
  const char* source = "";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "work", nullptr);

  const cl_ulong duration = 1;
  const std::size_t items = 64;
  const double clock = best_time(repeats, 1, kernlap::host_now);
  const double call = best_time(repeats, 1, [&] { clSetKernelArg(kernel, 0, sizeof duration, &duration); });
  const double launch = best_time(repeats, kPerFinish, [&] {
    std::array<cl_event, kPerFinish> events{};
    deeper<30>([&] {
      for (cl_event& event : events)
        clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &items, 0, nullptr, timed ? &event : nullptr);
    });
    clFinish(queue);
    if (timed) std::ranges::for_each(events, read_and_release);
  });
  std::printf("%.1f %.1f %.1f\n", clock, call, launch);
}
