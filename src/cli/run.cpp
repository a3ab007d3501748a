#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "cli/annotations.hpp"
#include "cli/child_process.hpp"
#include "cli/commands.hpp"
#include "cli/conclude.hpp"
#include "cli/console.hpp"
#include "cli/parallel_launch.hpp"
#include "trace/environment.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;

fs::path claim_trace(const RunOptions& options, const std::optional<trace::Membership>& membership) {
  if (!options.trace.empty()) {
    trace::claim_folder_or_refuse(options.trace, membership, options.force);
    return options.trace;
  }
  const std::string program = fs::path(options.command.front()).filename().string().substr(0, 200);
  for (unsigned number = 1;; ++number) {
    fs::path folder = number == 1 ? program + ".kernlap" : fmt::format("{}.{}.kernlap", program, number);
    if (!is_foreign(folder.c_str()) && trace::claim_folder(folder, membership, options.force)) return folder;
  }
}

/// Tells this run's files from those of other ranks.
std::string new_prefix() {
  utsname system{};
  uname(&system);
  std::string host = system.nodename;
  std::erase_if(host, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; });
  return fmt::format("{}_{:08x}", host, std::random_device{}());
}

/// A file that the run's processes write to, and that goes when the run ends.
class ScratchFile {
 public:
  explicit ScratchFile(const fs::path& path) : path_(fs::absolute(path)) {
    const Descriptor file(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { unlink(path_.c_str()); }

  const fs::path& path() const { return path_; }

  std::string text() const {
    std::string name;
    std::getline(std::ifstream(path_), name, '\0');
    return name;
  }

 private:
  fs::path path_;
};

void add_control(Environment& environment, const RunOptions& options) {
  if (options.sample > 1) environment[trace::kSampleVariable] = std::to_string(options.sample);
  if (options.paused) environment[trace::kPausedVariable] = "1";
  if (options.duration > 0) environment[trace::kDurationVariable] = std::to_string(options.duration);
  // One host time for all, so that a process which starts late keeps to the same window.
  if (options.delay > 0 || options.duration > 0)
    environment[trace::kSinceVariable] = std::to_string(host_now() + options.delay);
}

int record(const RunOptions& options) {
  // Whatever can refuse the run does so before --force removes anything.
  const fs::path program = find_program(options.command.front());
  library_folder();
  const std::optional<trace::Membership> membership = parallel_membership();
  const fs::path folder = claim_trace(options, membership);
  const std::string prefix = new_prefix();

  Environment environment = capture_environment(folder, prefix, program);
  const std::vector<std::string> warnings = add_annotations(environment, options.annotations);
  if (membership) environment[trace::kRankVariable] = std::to_string(membership->rank);
  const ScratchFile witness(folder / ("." + prefix));  // Our preloaded library signs the program's name in it.
  environment[trace::kWitnessVariable] = fmt::format("{}:{}", getpid(), witness.path().string());
  std::optional<ScratchFile> size_counter;
  if (options.max_size != 0) {
    environment[trace::kSizeCounterVariable] = size_counter.emplace(folder / ("." + prefix + ".size")).path().string();
    environment[trace::kMaxSizeVariable] = std::to_string(options.max_size);
  }
  add_control(environment, options);
  const Outcome outcome = run_child(options.command, environment);

  // From here on, nothing may change the exit status.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (outcome.signal != 0) print_error("the program was ended by " + describe_signal(outcome.signal) + ".");
    conclude(options, folder, prefix, explain_no_calls(witness.text(), outcome), warnings);
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return outcome.exit_status;
}

}  // namespace

int run(const RunOptions& options) {
  if (options.command.empty()) throw Error("no program to run. Write `kernlap run [OPTIONS] -- PROGRAM [ARG...]`.");
  try {
    return record(options);
  } catch (const LaunchError& error) {
    print_error(error.what());
    return error.exit_status();
  }
}

}  // namespace kernlap::cli
