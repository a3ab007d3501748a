#include "session.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace kernlap::scenario {

void check(cl_int status, int line, const char* file) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "%s:%d: OpenCL error %d\n", file, line, status);
  std::_Exit(3);
}

Session::Session(std::vector<std::string> words) : arguments(std::move(words)) {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
  const char* wanted = secure_getenv("SCENARIO_PLATFORM");
  for (cl_uint i = 0; i < count && platform == nullptr; ++i) {
    std::array<char, 256> name{};
    check(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (wanted == nullptr || std::string_view(name.data()).find(wanted) != std::string_view::npos)
      platform = platforms[i];
  }
  check(platform != nullptr ? clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) : CL_INVALID_PLATFORM);
  devices.resize(count);
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr));
  context = make(clCreateContext, nullptr, count, devices.data(), nullptr, nullptr);
  queue = make_queue();
}

cl_command_queue Session::make_queue(cl_command_queue_properties properties, std::size_t device) const {
  return make(clCreateCommandQueue, context, devices.at(device), properties);
}

cl_kernel Session::make_kernel(const std::string& name, cl_ulong duration, const char* options) const {
  const std::string source = "kernel void " + name + "(ulong duration) {}";
  const char* text = source.c_str();
  cl_program program = make(clCreateProgramWithSource, context, 1, &text, nullptr);
  check(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
  cl_kernel kernel = make(clCreateKernel, program, name.c_str());
  check(clReleaseProgram(program));
  check(clSetKernelArg(kernel, 0, sizeof duration, &duration));
  return kernel;
}

cl_mem Session::make_buffer(std::size_t size) const {
  return make(clCreateBuffer, context, CL_MEM_READ_WRITE, size, nullptr);
}

long Session::counter(const char* name) const { return extension<long (*)(const char*)>("clCounterFAKE")(name); }

constexpr std::size_t kItems = 64;

void launch(cl_command_queue queue, cl_kernel kernel, long times) {
  while (times-- > 0) check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kItems, &kItems, 0, nullptr, nullptr));
}

cl_event launch_after(cl_command_queue queue, cl_kernel kernel, const std::vector<cl_event>& waits) {
  cl_event event = nullptr;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kItems, &kItems, static_cast<cl_uint>(waits.size()),
                               waits.empty() ? nullptr : waits.data(), &event));
  return event;
}

}  // namespace kernlap::scenario
