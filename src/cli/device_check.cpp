#include "cli/device_check.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "kernlap/error.hpp"

namespace kernlap::cli {
namespace {

constexpr const char* kSource =
#include "check.cl.inc"
    ;

std::string_view type_name(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return "GPU";
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? "CPU" : "accelerator";
}

void exercise(const cl::Device& device) {
  constexpr std::size_t kItems = 64;
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device);
  const cl::Program program(context, kSource);
  const cl_int status = clBuildProgram(program(), 0, nullptr, "", nullptr, nullptr);
  if (status != CL_SUCCESS) throw cl::Error(status, "clBuildProgram");
  cl::Kernel kernel(program, "spin");
  const cl::Buffer buffer(context, CL_MEM_WRITE_ONLY, kItems * sizeof(cl_uint));
  kernel.setArg(0, buffer);
  for (std::size_t launch = 1; launch <= kCheckLaunches; ++launch) {
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, kItems);
    if (launch % 10 == 0) queue.finish();
  }
}

}  // namespace

std::vector<PlatformEntry> list_platforms() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<PlatformEntry> entries;
  for (const cl::Platform& platform : platforms) {
    PlatformEntry& entry = entries.emplace_back(
        PlatformEntry{platform.getInfo<CL_PLATFORM_NAME>(), platform.getInfo<CL_PLATFORM_VERSION>()});
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      entry.devices.push_back(
          {device(), device.getInfo<CL_DEVICE_NAME>(),
           fmt::format("{}, {} compute units, driver {}", type_name(device.getInfo<CL_DEVICE_TYPE>()),
                       device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(), device.getInfo<CL_DRIVER_VERSION>())});
    }
  }
  return entries;
}

std::string loader_path() {
  Dl_info loader{};
  return dladdr(dlsym(RTLD_NEXT, "clGetPlatformIDs"), &loader) != 0 ? loader.dli_fname : "unknown";
}

int exercise_device(std::size_t index) {
  try {
    std::vector<DeviceEntry> devices;
    for (const PlatformEntry& platform : list_platforms())
      devices.insert(devices.end(), platform.devices.begin(), platform.devices.end());
    if (index >= devices.size()) throw Error(fmt::format("there is no device {}.", index));
    exercise(cl::Device(devices[index].handle, true));
  } catch (const cl::Error& error) {
    throw Error(fmt::format("{} failed with OpenCL error {}.", error.what(), error.err()));
  }
  return 0;
}

}  // namespace kernlap::cli
