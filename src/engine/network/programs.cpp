#include "engine/network/programs.hpp"

#include <future>
#include <thread>

#include "base/query.hpp"

namespace kernlap::network {

bool is_simulator(const Device& device) {
  return device.info().is_gpu &&
         (query<cl_device_type>(clGetDeviceInfo, device.get(), CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

void build_each(const Device& device, const std::vector<Recipe::Source*>& sources,
                const std::function<void(Recipe::Source&)>& build, const std::function<void()>& built) {
  std::atomic<std::size_t> next{0};
  std::mutex mutex;
  const auto work = [&] {
    for (std::size_t index = next++; index < sources.size(); index = next++) {
      try {
        build(*sources[index]);
      } catch (const Error& error) {
        next = sources.size();
        throw Error("node '" + sources[index]->first_user + "': " + error.what());
      }
      const std::lock_guard lock(mutex);
      if (built) built();
    }
  };
  const std::size_t threads = is_real_gpu(device) ? std::thread::hardware_concurrency() : 1;
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(threads, sources.size()))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace kernlap::network
