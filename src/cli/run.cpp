#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "base/descriptor.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "cli/capturing.hpp"
#include "cli/commands.hpp"
#include "cli/conclude.hpp"
#include "cli/console.hpp"
#include "cli/launch/annotations.hpp"
#include "cli/launch/child_process.hpp"
#include "cli/launch/claim.hpp"
#include "cli/launch/sensor_recording.hpp"
#include "cli/missed_work.hpp"
#include "cli/parallel_launch.hpp"
#include "cli/stack_recording.hpp"
#include "cli/supervisor.hpp"
#include "trace/environment.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;

/// A hidden file in the trace's folder that the run's processes write to, and that goes when the run ends.
class ScratchFile {
 public:
  ScratchFile(const trace::Destination& destination, std::string_view suffix)
      : name_(fmt::format("/.{}{}", destination.prefix, suffix)),
        folder_(destination.folder),
        file_(destination.link + name_) {
    const Descriptor created(file_.path().c_str(), O_WRONLY | O_CREAT | O_EXCL);
  }

  std::string path() const { return folder_ + name_; }

  std::string text() const {
    std::string name;
    std::getline(std::ifstream(file_.path()), name, '\0');
    return name;
  }

 private:
  std::string name_;
  std::string folder_;
  TemporaryPath file_;
};

void add_control(Environment& environment, const RunOptions& options) {
  if (options.sample > 1) environment[trace::kSampleVariable] = std::to_string(options.sample);
  if (options.no_submit) environment[trace::kNoSubmitVariable] = "1";
  if (options.keep) {
    environment[trace::kSegmentChunksVariable] = std::to_string(options.keep.segmenting().most_chunks);
    environment[trace::kSegmentPeriodVariable] = std::to_string(options.keep.segmenting().period);
  }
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
  const std::optional<std::uint64_t> rank = membership ? std::optional(membership->rank) : std::nullopt;
  const fs::path metrics_file = Supervisor::checked_metrics_file(options, rank);
  const trace::Claim claim = claim_trace(options.trace, options.command.front(), membership, options.force);
  claim.take_requests();
  trace::Destination destination = claim.destination();
  const MissedProcessList missed(destination.prefix);
  destination.missed_list = missed.id();

  Environment environment = capture_environment(destination, program);
  const std::vector<std::string> warnings = add_annotations(environment, options.annotations);
  if (membership) environment[trace::kRankVariable] = std::to_string(membership->rank);
  const ScratchFile witness(destination, "");  // Our preloaded library signs the program's name in it.
  environment[trace::kWitnessVariable] = fmt::format("{}:{}", getpid(), witness.path());
  std::optional<ScratchFile> size_counter;
  trace::SizeLimit limit;
  if (options.max_size != 0) {
    environment[trace::kSizeCounterVariable] = size_counter.emplace(destination, ".size").path();
    environment[trace::kMaxSizeVariable] = std::to_string(options.max_size);
    limit = trace::SizeLimit::shared_through(size_counter->path().c_str(), options.max_size);
  }
  add_control(environment, options);
  std::optional<TemporaryPath> drafts;
  if (!options.captures.empty()) drafts.emplace(prepare_captures(options.captures, claim, environment));
  RunFile run_file(destination, limit, options.keep ? options.keep.segmenting() : trace::Segmenting());
  SensorRecording sensors(claim, run_file);
  std::optional<ScratchFile> python_threads;
  std::optional<StackRecording> stacks;
  if (options.has_stacks) {
    environment[trace::kStacksVariable] = python_threads.emplace(destination, ".python").path();
    stacks.emplace(options, run_file.get(), python_threads->path());
  }
  std::optional<Supervisor> supervisor;
  if (Supervisor::is_needed(options)) supervisor.emplace(options, claim, limit, metrics_file, rank);
  const Outcome outcome = run_child(options.command, environment, 0, [&] {
    sensors.start();
    if (supervisor) supervisor->start();
  });

  // From here on, nothing may change the exit status.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (outcome.signal != 0) print_error("the program was ended by " + describe_signal(outcome.signal) + ".");
    if (supervisor) supervisor->finish();
    sensors.finish();
    if (stacks) stacks->finish(claim.own_files());
    run_file.finish();
    conclude(options, claim,
             {outcome, witness.text(), warnings, missed.warning(), processes_still_running(destination.prefix)});
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  if (outcome.was_interrupted) throw Interrupted();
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
