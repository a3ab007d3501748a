#include "cli/device_check.hpp"

#include <fmt/format.h>

#include "base/query.hpp"
#include "base/status.hpp"
#include "runtime/cl/kernel.hpp"

namespace kernlap::cli {
namespace {

constexpr const char* kSource =
#include "check.cl.inc"
    ;

std::string description_of(const DeviceInfo& device) {
  const bool is_cpu = (query<cl_device_type>(clGetDeviceInfo, device.id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  return fmt::format("{} ({}, {} compute units, driver {})", device.name,
                     device.is_gpu ? "GPU"
                     : is_cpu      ? "CPU"
                                   : "accelerator",
                     query<cl_uint>(clGetDeviceInfo, device.id, CL_DEVICE_MAX_COMPUTE_UNITS),
                     query_text(clGetDeviceInfo, device.id, CL_DRIVER_VERSION));
}

}  // namespace

std::vector<PlatformEntry> list_platforms() {
  const std::vector<DeviceInfo> devices = list_devices();
  std::vector<PlatformEntry> entries;
  for (cl_platform_id platform : query_ids<cl_platform_id>(clGetPlatformIDs)) {
    PlatformEntry& entry =
        entries.emplace_back(PlatformEntry{query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
                                           query_text(clGetPlatformInfo, platform, CL_PLATFORM_VERSION)});
    for (const DeviceInfo& device : devices) {
      if (query<cl_platform_id>(clGetDeviceInfo, device.id, CL_DEVICE_PLATFORM) == platform)
        entry.devices.push_back(description_of(device));
    }
  }
  return entries;
}

int exercise_device(std::size_t index) {
  constexpr std::size_t kItems = 64;
  const Device device = Device::select(std::to_string(index));
  cl_int status = CL_SUCCESS;
  const auto queue = Handle<cl_command_queue>::adopt(clCreateCommandQueue(device.context(), device.get(), 0, &status));
  check_status(status, "create a queue");
  const Kernel kernel(device.build(kSource), "spin");
  const Argument buffer(device.allocate(kItems * sizeof(cl_uint)));
  buffer.set(kernel.get(), 0);
  for (std::size_t launch = 1; launch <= kCheckLaunches; ++launch) {
    check_status(PackedRange({.global = {kItems}}).enqueue(queue.get(), kernel.get(), {}, nullptr), "launch a kernel");
    if (launch % 10 == 0) check_status(clFinish(queue.get()), "finish a queue");
  }
  return 0;
}

}  // namespace kernlap::cli
