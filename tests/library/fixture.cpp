#include "library/fixture.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace {
constinit std::atomic<std::int64_t> scripted_time{0};
}

// Takes the C library's place for every library in the process.
extern "C" [[gnu::visibility("default")]] int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const std::int64_t now = clock == CLOCK_MONOTONIC_RAW ? scripted_time.load(std::memory_order_relaxed) : 0;
  if (now == 0) return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  *time = {now / 1'000'000'000, now % 1'000'000'000};
  return 0;
}

namespace kernlap {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): before main.
const bool kOnlyTheFakeDriver =
    unsetenv("OCL_ICD_FILENAMES") == 0 && setenv("OCL_ICD_VENDORS", KERNLAP_FAKE_DRIVER, 1) == 0;
// NOLINTEND(concurrency-mt-unsafe)

Device fake_device(const char* script) {
  setenv("KERNLAP_FAKE", script, 1);  // NOLINT(concurrency-mt-unsafe)
  return Device::select("fake");
}

template <class Pointer>
Pointer extension(const Device& device, const char* name) {
  cl_platform_id platform = nullptr;
  clGetDeviceInfo(device.get(), CL_DEVICE_PLATFORM, sizeof(void*), static_cast<void*>(&platform), nullptr);
  return reinterpret_cast<Pointer>(clGetExtensionFunctionAddressForPlatform(platform, name));
}

}  // namespace

ScriptedClock::ScriptedClock() { scripted_time = kStart; }

ScriptedClock::~ScriptedClock() { scripted_time = 0; }

void ScriptedClock::advance(std::chrono::nanoseconds step) { scripted_time += step.count(); }

FakeDevice::FakeDevice(const char* script) : device(fake_device(script)), queue(device) {}

Event FakeDevice::launch_on(const Queue& target, const char* name, std::chrono::nanoseconds duration,
                            const Queue::Events& after) const {
  return target.launch(Kernel(device.build("source"), name), {.global = {64}, .local = {8}}, {duration.count()}, after);
}

Event FakeDevice::stamped(const std::array<cl_ulong, 4>& stamps) const {
  Event event = launch("stamped");
  event.wait();
  extension<void (*)(cl_event, const cl_ulong*)>(device, "clSetStampsFAKE")(event.to_opencl(device.context()).get(),
                                                                            stamps.data());
  return event;
}

long FakeDevice::counter(const char* name) const {
  return extension<long (*)(const char*)>(device, "clCounterFAKE")(name);
}

std::vector<std::string> readings(const Instrument& instrument) {
  std::vector<std::string> result;
  for (const auto& [name, value, unit] : instrument.measurements()) {
    result.push_back(name);
    result.back()
        .append("=")
        .append(value ? std::to_string(static_cast<long>(*value)) : "unavailable")
        .append(" ")
        .append(unit);
  }
  return result;
}

}  // namespace kernlap
