#include "engine/network/programs.hpp"

#include <mutex>

#include "base/parallel.hpp"
#include "base/query.hpp"

namespace kernlap::network {

bool is_simulator(const Device& device) {
  return device.info().is_gpu &&
         (query<cl_device_type>(clGetDeviceInfo, device.get(), CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

void build_each(const Device& device, const std::vector<Recipe::Source*>& sources,
                const std::function<void(Recipe::Source&)>& build, const std::function<void()>& built) {
  std::mutex mutex;
  for_each_on(is_real_gpu(device) ? usable_cores() : 1, sources.size(), [&](std::size_t index) {
    try {
      build(*sources[index]);
    } catch (const Error& error) {
      throw Error("node '" + sources[index]->first_user + "': " + error.what());
    }
    const std::lock_guard lock(mutex);
    if (built) built();
  });
}

}  // namespace kernlap::network
