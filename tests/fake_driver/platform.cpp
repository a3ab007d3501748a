// The platform and its devices, and the state that all entry points share.
#include <cstdlib>
#include <unordered_set>

#include "objects.hpp"
#include "script.hpp"

namespace kernlap::fake {
namespace {

struct Driver {
  std::mutex mutex;
  std::unordered_set<const void*> live;
  std::map<std::string, long> counters;
  _cl_platform_id platform;
  std::array<_cl_device_id, 4> devices;
  bool exiting = false;
};

Driver& driver() {
  static auto* const instance = new Driver;
  return *instance;
}

cl_int platform_ids(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != nullptr && capacity > 0) *platforms = &driver().platform;
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

cl_int platform_info(cl_platform_id /*platform*/, cl_platform_info name, std::size_t size, void* value,
                     std::size_t* size_out) {
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_PLATFORM_NAME: return reply.text(script().name);
    case CL_PLATFORM_VERSION: return reply.text("OpenCL 3.0 fake");
    case CL_PLATFORM_EXTENSIONS: return reply.text("cl_khr_icd");
    case CL_PLATFORM_VENDOR:
    case CL_PLATFORM_ICD_SUFFIX_KHR: return reply.text("FAKE");
    default: return CL_INVALID_VALUE;
  }
}

cl_int device_ids(cl_platform_id /*platform*/, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                  cl_uint* count) {
  const auto lock = enter();
  if ((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) == 0 || script().devices == 0) return CL_DEVICE_NOT_FOUND;
  for (int i = 0; devices != nullptr && i < std::min<int>(script().devices, static_cast<int>(capacity)); ++i) {
    devices[i] = &driver().devices.at(i);
    devices[i]->index = i;
  }
  if (count != nullptr) *count = script().devices;
  return CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info name, std::size_t size, void* value, std::size_t* size_out) {
  const auto lock = enter();
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_DEVICE_NAME: return reply.text(script().name + " device " + std::to_string(device->index));
    case CL_DEVICE_VERSION: return reply.text("OpenCL 3.0");
    case CL_DRIVER_VERSION: return reply.text("1.0");
    case CL_DEVICE_PLATFORM: return reply.of(&driver().platform);
    case CL_DEVICE_TYPE: return reply.of(cl_device_type{CL_DEVICE_TYPE_GPU});
    case CL_DEVICE_MAX_COMPUTE_UNITS: return reply.of(cl_uint{4});
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return reply.of(std::size_t{256});
    case CL_DEVICE_LOCAL_MEM_SIZE: return reply.of(cl_ulong{32 << 10});
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return reply.of(cl_ulong{16 << 20});
    case CL_DEVICE_GLOBAL_MEM_SIZE: return reply.of(cl_ulong{64 << 20});
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return reply.of(static_cast<std::size_t>(script().tick));
    default: return CL_INVALID_VALUE;
  }
}

cl_int device_and_host_timer(cl_device_id /*device*/, cl_ulong* device_now, cl_ulong* host) {
  if (!script().device_timer) return CL_INVALID_OPERATION;
  *host = host_now();
  *device_now = *host + 123'456'789'000;
  return CL_SUCCESS;
}

long read_counter(const char* name) {
  const auto lock = enter();
  return counter(name);
}

void* extension_address(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(&platform_ids);
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(&platform_info);
  if (wanted == "clCounterFAKE") return reinterpret_cast<void*>(&read_counter);
  if (wanted == "clCreateCommandQueueWithPropertiesKHR")
    return reinterpret_cast<void*>(dispatch_table().clCreateCommandQueueWithProperties);
  return command_extension(wanted);
}

template <class Result, class... Arguments>
Result unsupported(Arguments... /*unused*/) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return CL_INVALID_OPERATION;
  } else {
    return Result();
  }
}

/// Thread-local objects go before any exit handler runs, which is what trips Oclgrind.
struct ExitDetector {
  ~ExitDetector() { driver().exiting = true; }
};

}  // namespace

std::unique_lock<std::mutex> enter() {
  std::unique_lock lock(driver().mutex);
  if (script().aborts_at_exit) {
    if (driver().exiting) std::abort();
    thread_local const ExitDetector detector;
  }
  return lock;
}

long& counter(const std::string& name) { return driver().counters[name]; }

void list_handle(const void* handle, bool live) {
  if (live) {
    driver().live.insert(handle);
  } else {
    driver().live.erase(handle);
  }
}

bool is_live(const void* handle) { return driver().live.contains(handle); }

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch kTable = [] {
    cl_icd_dispatch table{};
#define KERNLAP_UNSUPPORTED(name, arity) table.name = unsupported;
    KERNLAP_CORE_ENTRY_POINTS(KERNLAP_UNSUPPORTED)
#undef KERNLAP_UNSUPPORTED
    table.clGetPlatformIDs = platform_ids;
    table.clGetPlatformInfo = platform_info;
    table.clGetDeviceIDs = device_ids;
    table.clGetDeviceInfo = device_info;
    table.clRetainDevice = table.clReleaseDevice = [](cl_device_id) { return CL_SUCCESS; };
    table.clGetDeviceAndHostTimer = device_and_host_timer;
    table.clGetExtensionFunctionAddress = extension_address;
    table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
      return extension_address(name);
    };
    install_resources(table);
    install_commands(table);
    return table;
  }();
  return kTable;
}

}  // namespace kernlap::fake
