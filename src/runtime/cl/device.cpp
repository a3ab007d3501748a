#include "kernlap/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <mutex>

#include "base/query.hpp"
#include "base/status.hpp"

namespace kernlap {

struct Device::Shared {
  Handle<cl_device_id> device;
  Handle<cl_context> context;
  DeviceInfo info;
  std::mutex programs_mutex;
  std::map<std::pair<std::string, std::string>, Program> programs;
};

namespace {

DeviceInfo describe(cl_device_id device) {
  return {device, query_text(clGetDeviceInfo, device, CL_DEVICE_NAME),
          query_text(clGetPlatformInfo, query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM),
                     CL_PLATFORM_NAME),
          (query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0};
}

cl_device_id choose(const std::string& choice) {
  const std::vector<DeviceInfo> devices = list_devices();
  if (devices.empty()) throw Error("no OpenCL device was found. Install a driver; `kernlap doctor` says how");
  std::size_t wanted = devices.size();
  const bool is_index = !choice.empty() && std::from_chars(choice.data(), choice.data() + choice.size(), wanted).ptr ==
                                               choice.data() + choice.size();
  if (is_index && wanted < devices.size()) return devices[wanted].id;

  std::string known;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& device = devices[index];
    const auto holds_choice = [&](const std::string& name) {
      return strcasestr(name.c_str(), choice.c_str()) != nullptr;
    };
    // A number that is too large for an index may be a model's, such as 4090.
    const bool may_be_name = !is_index || choice.size() > 2;
    if (choice.empty() ? device.is_gpu : may_be_name && (holds_choice(device.name) || holds_choice(device.platform)))
      return device.id;
    known += fmt::format("{}{}: {} ({})", index > 0 ? ", " : "", index, device.name, device.platform);
  }
  if (choice.empty()) return devices.front().id;
  throw Error(fmt::format("no OpenCL device matches '{}'. Choose from {}", choice, known));
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (cl_platform_id platform : query_ids<cl_platform_id>(clGetPlatformIDs)) {
    const auto getter = [&](auto... arguments) { return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, arguments...); };
    std::ranges::transform(query_ids<cl_device_id>(getter), std::back_inserter(devices), describe);
  }
  return devices;
}

Device Device::select(std::string_view choice) {
  cl_device_id device = choose(std::string(choice));
  cl_int status = CL_SUCCESS;
  const auto context = Handle<cl_context>::adopt(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
  check_status(status, "create a context");
  return retain(context.get(), device);
}

Device Device::retain(cl_context context, cl_device_id device) {
  if (context == nullptr || device == nullptr) throw Error("a device's handle or its context is null");
  auto shared = std::make_shared<Shared>();
  shared->device = Handle<cl_device_id>::retain(device);
  shared->context = Handle<cl_context>::retain(context);
  shared->info = describe(device);
  return Device(std::move(shared));
}

const DeviceInfo& Device::info() const { return shared_->info; }

cl_context Device::context() const { return shared_->context.get(); }

Program Device::build(const std::string& source, const std::string& options) const {
  const std::pair key(source, options);
  {
    const std::lock_guard lock(shared_->programs_mutex);
    if (const auto found = shared_->programs.find(key); found != shared_->programs.end()) return found->second;
  }
  cl_int status = CL_SUCCESS;
  const char* text = source.c_str();
  auto program = Program::adopt(clCreateProgramWithSource(context(), 1, &text, nullptr, &status));
  check_status(status, "create a program");
  status = clBuildProgram(program.get(), 1, &shared_->info.id, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    const auto build_info = [&](cl_program handle, auto... rest) {
      return clGetProgramBuildInfo(handle, get(), rest...);
    };
    throw Error(fmt::format("cannot build a program for {}: {}\n{}", info().name, describe_status(status),
                            query_text(build_info, program.get(), CL_PROGRAM_BUILD_LOG)));
  }
  const std::lock_guard lock(shared_->programs_mutex);
  return shared_->programs.try_emplace(key, std::move(program)).first->second;
}

Buffer Device::allocate(std::size_t bytes, const void* contents) const {
  cl_int status = CL_SUCCESS;
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
  auto buffer = Buffer::adopt(clCreateBuffer(context(), flags, bytes, const_cast<void*>(contents), &status));
  if (status != CL_SUCCESS) check_status(status, fmt::format("allocate {} bytes on {}", bytes, info().name));
  return buffer;
}

}  // namespace kernlap
