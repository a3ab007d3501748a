// Starts a program as a shell would, and stays out of its way.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cli/launch/capture_environment.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {

/// The program never started.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& program, int error);
  /// 127 if it was not found, and otherwise 126.
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

/// The file that `program`, a path or a name on PATH, means. Throws LaunchError unless it may be run.
std::filesystem::path find_program(const std::string& program);

/// "signal 11 (Segmentation fault)".
std::string describe_signal(int signal);

struct Outcome {
  int exit_status = 0;  ///< 128 + n after signal n.
  int signal = 0;
  std::string last_name;         ///< The process's name when it ended.
  bool was_interrupted = false;  ///< It died of a Ctrl-C that reached its whole process group.
};

/// Thrown to clean up, and then to die of SIGINT: a shell stops its script only if its child does.
struct Interrupted {};

/// Runs `command` with our descriptors and signal dispositions, and passes on signals sent to us. After `time_limit`
/// seconds, if not 0, the child gets SIGALRM. Throws LaunchError.
Outcome run_child(const std::vector<std::string>& command, const Environment& environment, unsigned time_limit = 0,
                  const std::function<void()>& when_started = {});

}  // namespace kernlap::cli
