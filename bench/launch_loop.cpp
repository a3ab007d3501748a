// launch_loop PLATFORM bare|timed LAUNCHES ROUNDS
//
// Launches a small kernel in batches of 100, and prints the device, the wall time per launch and, if it timed the
// launches by hand, their mean device time. launch_cost.py runs it.
#include <fmt/format.h>

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <chrono>

namespace {

constexpr const char* kSource =
#include "spin.cl.inc"
    ;
constexpr std::size_t kItems = 64;
constexpr long kBatch = 100;

cl::Device find_device(const std::string& wanted) {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    if (platform.getInfo<CL_PLATFORM_NAME>().find(wanted) == std::string::npos) continue;
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    if (!devices.empty()) return devices.front();
  }
  throw std::runtime_error("no platform with a device has '" + wanted + "' in its name");
}

/// Reads all four stamps, as a timeline needs.
cl_ulong device_time(const cl::Event& event) {
  event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
  event.getProfilingInfo<CL_PROFILING_COMMAND_SUBMIT>();
  return event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
}

void measure(const cl::Device& device, bool timed, long launches, cl_uint rounds) {
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device, timed ? CL_QUEUE_PROFILING_ENABLE : 0);
  cl::Kernel kernel(cl::Program(context, kSource, true), "spin");
  const cl::Buffer values(context, CL_MEM_WRITE_ONLY, kItems * sizeof(cl_uint));
  cl_ulong total = 0;
  const auto run_batch = [&] {
    std::array<cl::Event, kBatch> events;
    for (cl::Event& event : events) {
      kernel.setArg(0, values);
      kernel.setArg(1, rounds);
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, kItems, kItems, nullptr, timed ? &event : nullptr);
    }
    queue.finish();
    for (const cl::Event& event : events) total += timed ? device_time(event) : 0;
  };

  run_batch();
  total = 0;
  const long batches = std::max(launches / kBatch, 1L);
  const auto begin = std::chrono::steady_clock::now();
  for (long batch = 0; batch < batches; ++batch) run_batch();
  const std::chrono::nanoseconds wall = std::chrono::steady_clock::now() - begin;
  fmt::print("{}\n{}\n{}\n", device.getInfo<CL_DEVICE_NAME>(), wall.count() / (batches * kBatch),
             total / (batches * kBatch));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("usage: launch_loop PLATFORM bare|timed LAUNCHES ROUNDS");
  measure(find_device(argv[1]), argv[2] == std::string_view("timed"), std::stol(argv[3]),
          static_cast<cl_uint>(std::stoul(argv[4])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "launch_loop: %s\n", error.what());
  return 2;
}
