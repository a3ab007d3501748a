#include "runtime/cl/peaks.hpp"

#include <fmt/format.h>

#include <functional>
#include <sstream>

#include "base/clock.hpp"
#include "base/disk_cache.hpp"
#include "base/query.hpp"
#include "base/status.hpp"
#include "runtime/cl/kernel.hpp"
#include "runtime/cl/program_cache.hpp"

namespace kernlap {
namespace {

constexpr std::string_view kPeaksSource =
#include "peaks.cl.inc"
    ;

/// Long enough for the host's clock to do, which works with drivers whose stamps do not.
constexpr double kLongEnough = 0.02;

std::size_t lanes_of(const Device& device) { return device.info().is_gpu ? 4 : 16; }

class PeakMeter {
 public:
  PeakMeter(const Device& device, Program program) : device_(device), program_(std::move(program)) {
    cl_int status = CL_SUCCESS;
    queue_ = Handle<cl_command_queue>::adopt(clCreateCommandQueue(device.context(), device.get(), 0, &status));
    check_status(status, "create a queue");
  }

  double operations() const {
    const std::size_t items =
        query<cl_uint>(clGetDeviceInfo, device_.get(), CL_DEVICE_MAX_COMPUTE_UNITS) * (lanes_ == 4 ? 2048 : 64);
    const Buffer values = filled(items * lanes_ * sizeof(float));
    const Kernel kernel(program_, "multiply");
    const auto launch = [&](int rounds) { enqueue(kernel, {{items}}, {values, 0.5F, rounds}); };
    return best_rate(launch) * 12 * static_cast<double>(items * lanes_);
  }

  double group_rounds(std::size_t group_size) const {
    const std::size_t groups =
        std::size_t{2} * query<cl_uint>(clGetDeviceInfo, device_.get(), CL_DEVICE_MAX_COMPUTE_UNITS);
    const Buffer values = filled(64 << 10);
    const Kernel kernel(program_, "multiply");
    const auto launch = [&](int rounds) {
      enqueue(kernel, {{groups * group_size}, {group_size}}, {values, 0.5F, rounds});
    };
    return best_rate(launch) * static_cast<double>(groups);
  }

  double bytes() const {
    const std::size_t most = std::min<std::size_t>(
        256 << 20, query<cl_ulong>(clGetDeviceInfo, device_.get(), CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 2);
    const Kernel kernel(program_, "copy");
    for (std::size_t size = 1 << 16;; size *= 4) {
      const std::vector<Argument> buffers{filled(size), device_.allocate(size)};
      const auto launch = [&](int times) {
        while (times-- > 0) enqueue(kernel, {{size / sizeof(float) / lanes_}}, buffers);
      };
      seconds(launch, 1);
      if (size * 4 > most || seconds(launch, 1) > kLongEnough) return best_rate(launch) * 2 * static_cast<double>(size);
    }
  }

 private:
  void enqueue(const Kernel& kernel, const Range& range, const std::vector<Argument>& arguments) const {
    for (std::uint32_t index = 0; index < arguments.size(); ++index) arguments[index].set(kernel.get(), index);
    check_status(PackedRange(range).enqueue(queue_.get(), kernel.get(), {}, nullptr), "launch a kernel");
  }

  Buffer filled(std::size_t size) const {
    return device_.allocate(size, std::vector<float>(size / sizeof(float), 1).data());
  }

  double seconds(const std::function<void(int)>& launch, int amount) const {
    const Nanoseconds begin = host_now();
    launch(amount);
    check_status(clFinish(queue_.get()), "measure the device's peak speeds");
    return static_cast<double>(host_now() - begin) * 1e-9;
  }

  /// Of `launch`'s amounts in a second.
  double best_rate(const std::function<void(int)>& launch) const {
    double best = 0;
    for (int amount = 1, trials = 0; trials < 6;) {
      const double time = seconds(launch, amount);
      best = std::max(best, amount / time);
      time < kLongEnough&& amount < (1 << 30) ? amount *= 2 : ++trials;
    }
    return best;
  }

  const Device& device_;
  const std::size_t lanes_ = lanes_of(device_);
  const Program program_;
  Handle<cl_command_queue> queue_;
};

}  // namespace

Peaks device_peaks(const Device& device) {
  const std::string key = identity_of(device) + std::string(kPeaksSource);
  Peaks peaks;
  if (std::istringstream(read_cached("peaks", key).value_or("")) >> peaks.operations >> peaks.bytes) return peaks;
  const PeakMeter meter(device,
                        device.build(std::string(kPeaksSource), fmt::format("-w -DVECTOR=float{}", lanes_of(device))));
  peaks = {meter.operations(), meter.bytes()};
  write_cached("peaks", key, fmt::format("{} {}", peaks.operations, peaks.bytes));
  return peaks;
}

double group_rounds_per_second(const Device& device, const std::string& source,
                               Program (*build)(const Device&, const std::string&), std::size_t group_size) {
  const std::string key = identity_of(device) + source;
  double rate = 0;
  if (std::istringstream(read_cached("peaks", key).value_or("")) >> rate) return rate;
  rate = PeakMeter(device, build(device, source)).group_rounds(group_size);
  write_cached("peaks", key, fmt::format("{}", rate));
  return rate;
}

}  // namespace kernlap
