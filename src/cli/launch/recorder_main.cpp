// The command of a build of the recorder alone. It writes a trace, which a whole kernlap reads on any machine.
#include <getopt.h>

#include <array>
#include <csignal>
#include <iostream>

#include "base/text.hpp"
#include "cli/launch/annotations.hpp"
#include "cli/launch/child_process.hpp"
#include "cli/launch/claim.hpp"
#include "cli/launch/sensor_recording.hpp"

namespace kernlap::cli {
namespace {

constexpr std::string_view kHelp = R"(Usage: kernlap run [-o TRACE] [--force] -- PROGRAM [ARG...]

  -o, --output TRACE  The trace's folder [PROGRAM.kernlap]
  --force             Remove the trace that is there, before the program starts

This build of kernlap only records. For the other commands, copy the trace's
folder to a machine that has the whole of kernlap.
)";

struct Options {
  std::filesystem::path trace;
  bool force = false;
  std::vector<std::string> command;
};

/// `words` begin with "run".
Options parse(std::span<char*> words) {
  constexpr std::array<option, 3> kOptions{
      {{"output", required_argument, nullptr, 'o'}, {"force", no_argument, nullptr, 'f'}, {}}};
  Options options;
  const auto next = [&] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started.
    return getopt_long(static_cast<int>(words.size()), words.data(), "+o:", kOptions.data(), nullptr);
  };
  for (int found = next(); found != -1; found = next()) {
    if (found == '?') return {};
    if (found == 'o') options.trace = optarg;
    options.force |= found == 'f';
  }
  options.command.assign(words.begin() + optind, words.end());
  return options;
}

void tell(const std::string& message) { std::cerr << "kernlap: " + message + '\n'; }

int record(const Options& options) {
  // Whatever can refuse the run does so before --force removes anything.
  const std::filesystem::path program = find_program(options.command.front());
  library_folder();
  const trace::Claim claim = claim_trace(options.trace, program, std::nullopt, options.force);
  Environment environment = capture_environment(claim.destination(), program);
  add_annotations(environment, {});
  RunFile run_file(claim.destination());
  SensorRecording sensors(claim, run_file);
  const Outcome outcome = run_child(options.command, environment, 0, [&] { sensors.start(); });

  // From here on, nothing may change the exit status.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (outcome.signal != 0) tell("the program was ended by " + describe_signal(outcome.signal) + '.');
    sensors.finish();
    run_file.finish();
    tell(claim.own_files().empty()
             ? "nothing was recorded. The program made no OpenCL calls, or it is static, setuid or 32-bit."
             : "copy the folder " + shell_word(claim.folder().string()) +
                   " to a machine that has the whole of kernlap, and run `kernlap report` on it there.");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  if (outcome.was_interrupted) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
  return outcome.exit_status;
}

int dispatch(std::span<char*> words) {
  const std::string_view first = words.empty() ? "" : words.front();
  if (first == "--version" || first == "--help" || first == "-h") {
    std::cout << (first == "--version" ? "kernlap " KERNLAP_VERSION ", the recorder alone\n" : kHelp);
    return 0;
  }
  const Options options = first == "run" ? parse(words) : Options();
  if (!options.command.empty()) return record(options);
  std::cerr << kHelp;
  return 2;
}

}  // namespace
}  // namespace kernlap::cli

int main(int count, char** words) try {
  return kernlap::cli::dispatch({words + 1, words + count});
} catch (const kernlap::cli::LaunchError& error) {
  kernlap::cli::tell(error.what());
  return error.exit_status();
} catch (const std::exception& error) {
  kernlap::cli::tell(error.what());
  return 2;
}
