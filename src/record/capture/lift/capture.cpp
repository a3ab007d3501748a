#include "record/capture/lift/capture.hpp"

#include <list>
#include <thread>

#include "base/query.hpp"
#include "base/quiet_thread.hpp"
#include "base/unobtrusive.hpp"
#include "record/capture/lift/recipes.hpp"

namespace kernlap::capture::lift {
namespace {

/// Of one launch's memory, unless --max-size says otherwise.
constexpr std::size_t kMostBytes = 2'000'000'000;
/// Reads that make no progress for this long may be waiting for the program, which must then go on.
constexpr Nanoseconds kStall = 1'000'000'000;
constexpr std::chrono::microseconds kPollInterval{100};

std::string file_name_for(const captured::Launch& launch) {
  std::string name = launch.kernel.substr(0, 100);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name + '.' + std::to_string(launch.number) + '.' + std::to_string(launch.unix_time_ns) + ".json";
}

/// Captures whose reads had stalled.
struct Stalled {
  std::mutex mutex;
  std::list<std::shared_ptr<Capture>> captures;
  bool has_thread = false;
  bool is_exiting = false;

  void conclude_finished() {
    std::erase_if(captures, [](const std::shared_ptr<Capture>& capture) {
      if (capture->advance() > 0) return false;
      capture->conclude();
      return true;
    });
  }
};

void watch_stalled() {
  auto& stalled = process_local<Stalled>();
  while (true) {
    std::this_thread::sleep_for(10 * kPollInterval);
    const std::lock_guard lock(stalled.mutex);
    if (!stalled.is_exiting) guarded([&] { stalled.conclude_finished(); });
    stalled.has_thread = !stalled.is_exiting && !stalled.captures.empty();
    if (!stalled.has_thread) return;
  }
}

void conclude_at_exit() {
  if (this_thread.hook_depth > 0) return;  // The driver may hold its locks.
  guarded([] {
    auto& stalled = process_local<Stalled>();
    const std::lock_guard lock(stalled.mutex);
    if (std::exchange(stalled.is_exiting, true)) return;
    stalled.conclude_finished();
    for (const std::shared_ptr<Capture>& capture : stalled.captures) {
      capture->abandon("the program ended before the launch did");
      capture->conclude();
    }
  });
}

}  // namespace

Capture::Capture(const Dispatch& next, const Request& request, std::string kernel, std::uint64_t number)
    : next_(next),
      launch_{.version = captured::kVersion,
              .kernel = std::move(kernel),
              .number = number,
              .unix_time_ns = read_clock(CLOCK_REALTIME)},
      file_name_(file_name_for(launch_)),
      before_(next, request.queue),
      after_(next, request.queue) {}

template <class Step>
void Capture::attempt(Step step) {
  try {
    if (!is_abandoned_) step();
  } catch (const std::exception& error) {
    abandon(error.what());
  }
}

void Capture::abandon(std::string reason) {
  is_abandoned_ = true;
  reason_ = std::move(reason);
}

void Capture::describe(const Request& request) {
  auto* device = query<cl_device_id>(next_.clGetCommandQueueInfo, request.queue, CL_QUEUE_DEVICE);
  launch_.device = query_text(next_.clGetDeviceInfo, device, CL_DEVICE_NAME);
  launch_.platform =
      query_text(next_.clGetPlatformInfo, query<cl_platform_id>(next_.clGetDeviceInfo, device, CL_DEVICE_PLATFORM),
                 CL_PLATFORM_NAME);
  launch_.driver_version = query_text(next_.clGetDeviceInfo, device, CL_DRIVER_VERSION);
  const auto sizes = [&](const std::size_t* first) {
    return captured::Sizes(first, first + (first != nullptr ? request.axes : 0));
  };
  launch_.global_size = sizes(request.global_size);
  launch_.local_size = sizes(request.local_size);
  launch_.global_offset = sizes(request.global_offset);
  if (std::ranges::count(launch_.local_size, 0) > 0) launch_.local_size.clear();  // Some drivers then choose.
  launch_.program = recipe_of(query<cl_program>(next_.clGetKernelInfo, request.kernel, CL_KERNEL_PROGRAM), device);
  origins_ = describe_arguments(next_, request.kernel, launch_);

  std::size_t bytes = 0;
  for (const captured::Memory& memory : launch_.memories) bytes += memory.bytes;
  if (bytes > kMostBytes && trace_size_limit().most == 0) {
    throw Skip("its " + std::to_string(bytes / 1'000'000) +
               "MB of memory are over the limit of 2GB, which --max-size replaces");
  }
}

cl_event Capture::await(Snapshot& snapshot) {
  Nanoseconds deadline = 0;
  for (std::size_t left = 0, seen = 0; (left = snapshot.advance()) > 0; std::this_thread::sleep_for(kPollInterval)) {
    if (std::exchange(seen, left) != left) deadline = host_now() + kStall;
    has_stalled_ |= host_now() > deadline;
    if (has_stalled_) return snapshot.last_event();
  }
  return nullptr;
}

void Capture::publish_inputs() {
  for (std::size_t index = 0; index < launch_.memories.size(); ++index) {
    captured::Memory& memory = launch_.memories[index];
    if (memory.before.empty()) memory.before = before_.publish(index, memory.kind != captured::Memory::Kind::image);
  }
}

cl_event Capture::read_before(const Request& request) {
  attempt([&] {
    describe(request);
    before_.prepare(launch_.memories);
    after_.prepare(launch_.memories);
    before_.read(launch_.memories, origins_, request.waits);
  });
  cl_event unfinished = await(before_);
  // If the kernel crashes the process, this much is enough to replay it.
  if (unfinished == nullptr) {
    attempt([&] {
      publish_inputs();
      write_capture(file_name_, launch_);
    });
  }
  return unfinished;
}

cl_event Capture::read_after(cl_event launch) {
  attempt([&] { after_.read(launch_.memories, origins_, {&launch, 1}); });
  return await(after_);
}

void Capture::conclude() {
  attempt([&] {
    publish_inputs();
    for (std::size_t index = 0; index < launch_.memories.size(); ++index)
      launch_.memories[index].after = after_.publish(index, false);
    write_capture(file_name_, launch_);
  });
  if (is_abandoned_) remove_capture(file_name_);
  if (reason_.empty()) return;
  const std::string text = "Launch " + std::to_string(launch_.number) + " of " + launch_.kernel +
                           " was not captured, because " + reason_ + ".";
  emit(host_now(), trace::Warning{text});
}

void conclude_finished_captures() {
  const Unobtrusive unobtrusive;
  guarded([] {
    auto& stalled = process_local<Stalled>();
    const std::lock_guard lock(stalled.mutex);
    if (!stalled.is_exiting) stalled.conclude_finished();
  });
}

void conclude_when_read(std::shared_ptr<Capture> capture) {
  if (capture->advance() == 0) return capture->conclude();
  auto& stalled = process_local<Stalled>();
  const std::lock_guard lock(stalled.mutex);
  stalled.captures.push_back(std::move(capture));
  if (stalled.has_thread) return;
  std::atexit(conclude_at_exit);  // Now, so that it runs before the driver's own handlers.
  // The program's signals are not for our thread.
  guarded([&] {
    quiet_thread(watch_stalled).detach();
    stalled.has_thread = true;
  });
}

}  // namespace kernlap::capture::lift
