#include "cli/replay_process.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/mapped_file.hpp"
#include "base/text.hpp"
#include "cli/launch/child_process.hpp"
#include "replay/job/sources.hpp"

namespace kernlap::cli {
namespace {

using replay::Result;
using replay::Task;

constexpr std::string_view kSimulatorVersion = "21.10";

Result failure_because(std::string cause) { return {.failure = Result::Failure::process, .error = std::move(cause)}; }

/// Why Oclgrind cannot be used; empty if it can.
std::string find_simulator_fault() {
  try {
    find_program("oclgrind");
  } catch (const LaunchError&) {
    return "Oclgrind is not installed. Debian's and Ubuntu's package is oclgrind";
  }
  std::array<char, 256> text{};
  if (std::FILE* output = popen("oclgrind --version 2>/dev/null", "r")) {
    std::ignore = std::fread(text.data(), 1, text.size() - 1, output);
    pclose(output);
  }
  if (std::string_view(text.data()).find(fmt::format("Oclgrind {}\n", kSimulatorVersion)) != std::string_view::npos)
    return {};
  return fmt::format("kernlap works with Oclgrind {}, and the one that is installed is another", kSimulatorVersion);
}

/// Its default limits are those of a small device.
std::vector<std::string> simulator_command(Task task, const captured::Launch& launch, Environment& environment) {
  std::vector<std::string> command{"oclgrind", "--global-mem-size",   "4000000000", "--local-mem-size",
                                   "4000000",  "--constant-mem-size", "100000000",  "--max-wgsize",
                                   "8192",     "--max-errors",        "0"};
  if (task == Task::check && ReplayProcess::can_check_races(launch)) command.emplace_back("--data-races");
  // A list with one empty path, which is the program itself.
  if (task == Task::count || task == Task::check) environment["OCLGRIND_PLUGINS"] = ":";
  environment["ASAN_OPTIONS"] = "verify_asan_link_order=0";
  return command;
}

/// Oclgrind says only there why it refuses a kernel.
void add_simulators_reason(const std::filesystem::path& log, Result& result) {
  std::ifstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("OCLGRIND FATAL ERROR") && std::getline(lines, line))
      result.error = "Oclgrind cannot run it: " + line;
  }
}

}  // namespace

bool ReplayProcess::can_check_races(const captured::Launch& launch) {
  double bytes = 0;
  for (const captured::Memory& memory : launch.memories) bytes += static_cast<double>(memory.bytes);
  return 50 * bytes < static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 2;
}

Result ReplayProcess::ending_of(int signal, int exit_status, const replay::Job& job) const {
  if (exit_status == replay::kStatusAfterEndlessBuild)
    return failure_because(fmt::format("its build did not end within {}s", replay::kBuildSeconds));
  if (signal == SIGALRM)
    return failure_because(fmt::format("it did not end within {}s, which --timeout changes", job.time_limit));
  Result result = failure_because(signal != 0 ? "it crashed with " + describe_signal(signal)
                                              : fmt::format("its process ended with status {}", exit_status));
  if (std::filesystem::exists(folder_.path() / "log"))
    result.log = MappedFile(folder_.path() / "log").text().substr(0, 100'000);
  return result;
}

std::vector<Result> ReplayProcess::run(replay::Job job, const captured::Launch& launch) {
  Environment environment;
  std::vector<std::string> command;
  const bool needs_plugin = job.task == Task::count || job.task == Task::check;
  if (needs_plugin || lower_case(job.device) == "oclgrind") {
    static const std::string kFault = find_simulator_fault();
    if (!kFault.empty() && job.task != Task::count) throw Error(kFault + ".");
    if (!kFault.empty()) return {failure_because(kFault)};
    if (!launch.program.has_source() && job.variants.front().source.empty()) {
      return {job.variants.size(), failure_because("the program gave the driver no source, only a binary or IL. If it "
                                                   "keeps a cache of binaries, clear that, and capture again")};
    }
    command = simulator_command(job.task, launch, environment);
    job.device = "oclgrind";
  }
  // A build from NVIDIA's cache has no log, and that cache does not see edits to headers.
  if (job.task == Task::inspect || !job.variants.front().source.empty()) environment["CUDA_CACHE_DISABLE"] = "1";
  command.insert(command.end(), {(library_folder() / "kernlap_replay_runner").string(), folder_.path().string()});

  std::vector<Result> results;
  for (; results.size() < job.variants.size(); job.first = results.size()) {
    if (!(std::ofstream(folder_.path() / "job") << to_text(job) << std::flush) ||
        !std::ofstream(folder_.path() / "results"))
      throw Error("cannot write to the temporary folder: " + describe_errno(errno) + ". Set TMPDIR to another.");
    const Outcome outcome = run_child(command, environment);
    if (outcome.was_interrupted) throw Interrupted();
    if (outcome.signal == SIGINT || outcome.signal == SIGTERM || outcome.signal == SIGHUP) std::raise(outcome.signal);
    std::ifstream answers(folder_.path() / "results");
    for (std::string line; std::getline(answers, line) && !answers.eof();) {
      if (results.emplace_back(replay::parse_result(line)).failure == Result::Failure::input)
        throw Error(results.back().error);
    }
    if (results.size() < job.variants.size() && (outcome.exit_status != 0 || results.size() == job.first))
      results.push_back(ending_of(outcome.signal, outcome.exit_status, job));
  }
  if (needs_plugin && results.front().has_failed()) add_simulators_reason(folder_.path() / "log", results.front());
  return results;
}

}  // namespace kernlap::cli
