// The process in which `kernlap replay` runs a capture, because a kernel may crash or hang it. Its argument is a folder
// with the file `job`. It adds a line to `results` there for each variant, and what drivers print to `log`.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "base/kernel_needs.hpp"
#include "base/progress_line.hpp"
#include "replay/runner/inspection.hpp"
#include "replay/runner/simulation.hpp"
#include "replay/runner/timing.hpp"

namespace kernlap::replay {
namespace {

using Failure = Result::Failure;

void answer(const Result& result) { std::ofstream("results", std::ios::app) << to_text(result); }

/// Without the driver's exit handlers, which may hang after a failure.
[[noreturn]] void leave() { _exit(0); }

Device choose_device(const Job& job, const captured::Launch& launch) {
  if (!job.device.empty()) return Device::select(job.device);
  const std::vector<DeviceInfo> devices = list_devices();
  const auto likeness = [&](const DeviceInfo& it) {
    return std::pair(it.platform == launch.platform, it.name == launch.device);
  };
  const auto best = std::ranges::max_element(devices, {}, likeness);
  const bool is_here = best != devices.end() && best->platform == launch.platform;
  return Device::select(is_here ? std::to_string(best - devices.begin()) : "");
}

DeviceFacts facts_of(const Device& device) {
  const auto lengths = query<std::array<std::size_t, 3>>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_WORK_ITEM_SIZES);
  return {.name = device.info().name,
          .platform = device.info().platform,
          .is_gpu = device.info().is_gpu,
          .compute_units = query<cl_uint>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_COMPUTE_UNITS),
          .largest_group = query<std::size_t>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_WORK_GROUP_SIZE),
          .largest_lengths = {lengths.begin(), lengths.end()},
          .compute_capability = query_compute_capability(clGetDeviceInfo, device.get())};
}

/// Notes in `result` how `step` fails, as `kind` unless the error tells more.
template <class Step>
void attempt(Result& result, Failure kind, Step step) {
  const auto fail = [&](Failure failure, const std::exception& error) {
    result.failure = failure;
    result.error = error.what();
  };
  try {
    step();
  } catch (const BuildFailure& error) {
    fail(Failure::build, error);
    result.log = error.log;
  } catch (const DeviceLost& error) {
    fail(Failure::process, error);
  } catch (const std::exception& error) {
    fail(kind, error);
  }
  alarm(0);
}

void do_variants(const Job& job, const captured::Shelf& shelf, const Stage& stage, const Result& blank,
                 std::FILE* terminal) {
  Timer timer(stage, shelf, job);
  ProgressLine progress(terminal);
  for (std::size_t index = job.first; index < job.variants.size(); ++index) {
    const std::size_t count = job.variants.size();
    if (count > 1)
      progress.update(fmt::format("Candidate {} of {}", index + 1, count),
                      static_cast<double>(index) / static_cast<double>(count));
    const Variant& variant = job.variants[index];
    Result result = blank;
    attempt(result, Failure::launch, [&] {
      if (job.task == Task::time || job.task == Task::race) return timer.measure(variant, result);
      const Builder builder(stage.device, shelf, stage.launch, variant);
      if (job.task == Task::inspect) return inspect(stage, builder, variant, result);
      simulate(stage, builder, variant, job.task, result, [&] {
        answer(result);
        leave();
      });
    });
    answer(result);
    if (result.failure == Failure::process) return;
  }
}

void do_job(const Job& job, std::FILE* terminal) {
  const captured::Shelf shelf(job.trace);
  captured::Launch launch;
  std::vector<Contents> contents;
  std::optional<Device> device;
  Result result;
  attempt(result, Failure::input, [&] {
    launch = shelf.read(job.capture);
    contents = open_contents(shelf, launch);
    load_sources(shelf, launch, job.variants.front());
    result.device = facts_of(device.emplace(choose_device(job, launch)));
  });
  std::optional<Stage> stage;
  if (!result.has_failed())
    attempt(result, Failure::launch, [&] { stage.emplace(*device, launch, std::move(contents), job.time_limit); });
  if (stage) {
    do_variants(job, shelf, *stage, result, terminal);
  } else {
    for (std::size_t index = job.first; index < job.variants.size(); ++index) answer(result);
  }
  leave();
}

}  // namespace
}  // namespace kernlap::replay

int main(int argc, char** argv) try {
  if (argc != 2 || chdir(argv[1]) != 0) return 2;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::FILE* terminal = fdopen(dup(STDERR_FILENO), "w");
  const int log = open("log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (terminal == nullptr || dup2(log, STDERR_FILENO) < 0 || dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) < 0)
    return 2;
  std::setbuf(terminal, nullptr);
  kernlap::replay::do_job(kernlap::replay::parse_job(kernlap::MappedFile("job").text()), terminal);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
