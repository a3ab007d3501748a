#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "cli/annotations.hpp"
#include "cli/child_process.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/parallel_launch.hpp"
#include "trace/environment.hpp"
#include "trace/reader.hpp"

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
    if (trace::claim_folder(folder, membership, options.force)) return folder;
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

std::string explain_no_calls(const std::string& signature, const Outcome& outcome) {
  if (!signature.empty() && (signature == outcome.last_name || outcome.last_name.empty())) {
    return fmt::format(
        "{} made no OpenCL calls, although kernlap was loaded into it. Check that it is set to use OpenCL, and that "
        "`kernlap doctor` finds a device. If it leaves OpenCL to a container, a service, or a child with a cleared "
        "environment, put `kernlap run` directly in front of that.",
        signature);
  }
  return fmt::format(
      "kernlap never got into {}, so it cannot tell whether that used OpenCL. {} Put `kernlap run` directly in front "
      "of "
      "a dynamically linked 64-bit program that is not setuid.",
      outcome.last_name,
      signature.empty()
          ? "The program ignores LD_PRELOAD: it is static, setuid or 32-bit, or it failed to load."
          : fmt::format("It was started by {}, and either lost LD_PRELOAD on the way or ignores it.", signature));
}

bool found_no_platform(const timeline::Timeline& timeline) {
  static constexpr std::int32_t kPlatformNotFound = -1001;
  return std::ranges::all_of(timeline.processes, [](const timeline::Process& process) {
    return process.queues.empty() && std::ranges::count(process.calls, kPlatformNotFound, &timeline::Call::status) > 0;
  });
}

void summarise(const timeline::Timeline& timeline, const fs::path& folder, std::ostream& stream) {
  using analysis::Subject;
  exporter::Terminal out = standard_error(stream);
  stream << '\n';
  out.overview(analysis::overview(timeline));
  out.report(analysis::report(timeline, Subject::kernel), 10);
  if (std::ranges::any_of(timeline.processes, [](const auto& process) { return !process.spans.empty(); })) {
    out.report(analysis::report(timeline, Subject::layer), 15);
  }
  for (const Subject subject : {Subject::transfer, Subject::task, Subject::api}) {
    const analysis::Report part = analysis::report(timeline, subject);
    if (!part.table.rows.empty()) out.report(part, 5);
  }
  if (const analysis::Report memory = analysis::report(timeline, Subject::memory); !memory.table.rows.empty()) {
    stream << '\n';
    out.figures(memory.figures, "Memory: ");
  }
  std::vector<std::string> warnings = timeline.warnings;
  if (!timeline.processes.empty() && found_no_platform(timeline)) {
    warnings.emplace_back("The program found no OpenCL driver (platform). Install one; `kernlap doctor` says how.");
  }
  out.warnings(warnings);
  stream << printable(fmt::format("\nMore:      kernlap report {0} --by kernel|api|build|...\n"
                                  "Timeline:  kernlap export {0} -o timeline.pftrace\n",
                                  shell_word(folder.string())),
                      "\n");
}

/// An outer `kernlap run` asked for all of its descendants' work, so it gets these files too.
void share_with_outer_run(const std::vector<fs::path>& files) {
  const char* folder = secure_getenv(trace::kFolderVariable);
  const char* prefix = secure_getenv(trace::kPrefixVariable);
  if (folder == nullptr || prefix == nullptr) return;
  for (const fs::path& file : files) {
    std::error_code ignored;
    fs::copy_file(file, fs::path(folder) / fmt::format("{}-{}", prefix, file.filename().string()), ignored);
  }
}

/// Annotations alone make a file too. This reads no further than the first call.
bool holds_calls(const fs::path& file) {
  struct Found : std::exception {};
  try {
    // What was lost or damaged may have been calls.
    return !trace::Reader(file)
                .read([](trace::Decoder& chunk, std::size_t) {
                  while (chunk.next()) {
                    const trace::Kind kind = chunk.kind();
                    if (kind == trace::Kind::entered || kind == trace::Kind::call || kind == trace::Kind::command ||
                        kind == trace::Kind::loader)
                      throw Found();
                  }
                })
                .empty();
  } catch (const Found&) {
    return true;
  }
}

void conclude(const RunOptions& options, const fs::path& folder, const std::string& prefix, const std::string& no_calls,
              const std::vector<std::string>& warnings) {
  std::vector<fs::path> files = trace::process_files(folder);
  std::erase_if(files, [&](const fs::path& file) { return !file.filename().string().starts_with(prefix); });
  share_with_outer_run(files);
  if (files.empty() || options.quiet) {
    std::ranges::for_each(warnings, print_error);
  } else {
    std::ostringstream text;  // Written in one piece, because other ranks share the terminal.
    summarise(load_with_progress(files), folder, text);
    std::cerr << text.str();
  }
  if (std::ranges::none_of(files, holds_calls)) print_error(no_calls);
}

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
