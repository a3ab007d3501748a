#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "analyse/timeline/source.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/device_check.hpp"
#include "cli/launch/child_process.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {
namespace {

using timeline::Command;

struct Verdict {
  bool trusted = false;
  std::string text;
};

Verdict judge(const timeline::Process& process) {
  std::vector<Command> kernels;
  std::ranges::copy_if(process.commands, std::back_inserter(kernels),
                       [](const Command& c) { return c.work == trace::Work::kernel; });
  if (kernels.size() != kCheckLaunches) {
    return {false, fmt::format("kernlap saw {} of {} launches. Check that the temporary folder has free space.",
                               kernels.size(), kCheckLaunches)};
  }
  const std::string seen = fmt::format("All {} launches were captured{}", kCheckLaunches,
                                       process.loaders.empty() || process.loaders.front().way == trace::WayIn::layer
                                           ? " through the loader's layers"
                                           : " in front of the loader");
  if (const auto bad = std::ranges::find_if_not(kernels, &Command::timed); bad != kernels.end()) {
    return {false,
            fmt::format("{}, but their timestamps cannot be trusted: one has no time because {}. Counts and host "
                        "times are still right. For device times, update this driver or use another device.",
                        seen, timeline::reason_for(bad->timing))};
  }
  const timeline::Clock& clock = process.device_of(kernels.front()).clock;
  if (clock.rate != 1) {
    return {false,
            fmt::format("{}, but the device's clock runs at {:.3g} times the host's rate. kernlap rescales its times; "
                        "a program's own will be wrong. Update this driver.",
                        seen, clock.rate)};
  }
  return {true, fmt::format("{}. Timestamps can be trusted, and are on the host's timeline to within {}.", seen,
                            format_duration(clock.error_bound.value_or(0)))};
}

/// Each device gets its own process, so that a driver which crashes or hangs fails only its own check.
Verdict check_device(std::size_t index) {
  constexpr unsigned kTimeLimit = 120;
  const TemporaryPath folder = make_temporary_folder();
  const trace::Claim claim = trace::Claim::take(folder.path(), std::nullopt, false);
  flush_output();
  const Outcome outcome = run_child({own_executable().string(), "doctor", kCheckDeviceOption, std::to_string(index)},
                                    capture_environment(claim.destination(), own_executable()), kTimeLimit);
  if (outcome.signal == SIGINT) throw Interrupted();
  if (outcome.exit_status != 0) {
    std::string cause = outcome.signal != 0 ? "ended with " + describe_signal(outcome.signal) : "failed";
    if (outcome.signal == SIGALRM) cause = fmt::format("did not finish in {} s", kTimeLimit);
    return {false, fmt::format("The test kernel {}. Check this driver with clinfo, and reinstall it.", cause)};
  }
  const timeline::Source source({&folder.path(), 1});
  const timeline::Timeline& timeline = source.all();
  if (timeline.processes.empty())
    return {false, "kernlap did not get into the test program. Rebuild kernlap on this machine."};
  return judge(timeline.processes.front());
}

}  // namespace

int doctor() {
  exporter::Terminal out = standard_output();
  out.paragraph(library_folder().string(), "kernlap " KERNLAP_VERSION ", libraries in ");
  out.paragraph(loader_path(), "Loader: ");
  std::size_t devices = 0;
  std::size_t failures = 0;
  for (const PlatformEntry& platform : list_platforms()) {
    std::cout << '\n';
    out.paragraph(
        fmt::format("{} ({}){}", platform.name, platform.version, platform.devices.empty() ? ": no devices" : ""),
        "Platform: ");
    for (const std::string& device : platform.devices) {
      out.paragraph(device, fmt::format("Device {}: ", devices));
      const Verdict verdict = check_device(devices++);
      out.paragraph(verdict.text, verdict.trusted ? "  ok: " : "  FAILED: ");
      failures += verdict.trusted ? 0 : 1;
    }
  }
  if (devices == 0) {
    print_error(
        "no OpenCL driver with a device was found. Install your GPU's OpenCL driver, or PoCL for the CPU (apt install "
        "pocl-opencl-icd). Drivers are listed in /etc/OpenCL/vendors, unless OCL_ICD_VENDORS says otherwise.");
  }
  return devices == 0 || failures > 0 ? 1 : 0;
}

}  // namespace kernlap::cli
