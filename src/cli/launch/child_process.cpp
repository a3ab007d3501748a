#include "cli/launch/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/text.hpp"
#include "cli/launch/signal_watch.hpp"

namespace kernlap::cli {
namespace {

std::string launch_message(const std::string& program, int error) {
  std::error_code ignored;
  const bool exists = std::filesystem::exists(program, ignored);
  const bool is_path = program.find('/') != std::string::npos;
  std::string cause = describe_errno(error);
  std::string remedy = "Check that it is a program, and that you may execute it (chmod +x).";
  if (error == ENOENT && exists && is_path) {
    cause = "its interpreter was not found";
    remedy = "Check its #! line, which must not end in a carriage return.";
  } else if (error == ENOENT) {
    cause = is_path ? "not found (no such file)" : "not found on PATH";
    remedy = exists ? "To run the file in this folder, write " + shell_word("./" + program) + "."
                    : "Check its name, or give its full path.";
  }
  return "cannot run " + shell_word(program) + ": " + cause + ". " + remedy;
}

/// 0, or why the file cannot be run.
int obstacle_to(const std::filesystem::path& file) {
  if (access(file.c_str(), X_OK) != 0) return errno == ENOTDIR ? ENOENT : errno;
  return std::filesystem::is_directory(file) ? EISDIR : 0;
}

/// While it lives, the signals that end a run wait for `take`, as does SIGCHLD.
class HeldSignals {
 public:
  HeldSignals() : old_child_handler_(std::signal(SIGCHLD, SIG_DFL)) {
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
      sigaddset(&held_, signal);
    pthread_sigmask(SIG_BLOCK, &held_, &old_mask_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // A signal that ended the child along with us has done its job.
    const timespec now{};
    while (sigtimedwait(&held_, nullptr, &now) > 0) {
    }
    restore();
  }

  void restore() const {
    std::signal(SIGCHLD, old_child_handler_);
    pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
  }

  /// Its si_signo is 0 if none came.
  siginfo_t take(bool waits) const {
    siginfo_t info{};
    const timespec now{};
    if (sigtimedwait(&held_, &info, waits ? nullptr : &now) < 0) info = {};
    return info;
  }

 private:
  sigset_t held_{};
  sigset_t old_mask_{};
  sighandler_t old_child_handler_;
};

/// A null-terminated array of pointers into `texts`.
std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::vector<std::string> read_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

/// Copied before main, because OpenCL loaders cut their lists of drivers and layers short, in place, as they read them.
const std::vector<std::string> kStartEnvironment = read_environment();

std::vector<std::string> merged(const Environment& changes) {
  std::vector<std::string> entries;
  for (const std::string& entry : kStartEnvironment) {
    if (!changes.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(std::string(name).append(1, '=').append(value));
  return entries;
}

class SignalRelay {
 public:
  explicit SignalRelay(pid_t child) : child_(child) {}

  /// Gives the child a signal that came to us, unless it has had its own.
  void pass_on(const siginfo_t& signal) {
    const int number = signal.si_signo;
    if (number == 0 || number == SIGCHLD) return;
    // `timeout` signals us and then the group, and the helper has only the second to show for both.
    const bool is_echo = number == last_of_group_.si_signo && signal.si_pid == last_of_group_.si_pid &&
                         host_now() - last_of_group_time_ < kLongestEcho;
    const bool to_group = watch_.reached_group(number) || is_echo;
    if (to_group) std::tie(last_of_group_, last_of_group_time_) = std::pair(signal, host_now());
    group_was_interrupted_ |= to_group && number == SIGINT;
    if (signal.si_code <= 0) {  // From a process, and not from the terminal.
      if (signal.si_pid != child_ && !(to_group && getpgid(child_) == getpgrp())) kill(child_, number);
    } else if (number == SIGHUP && !to_group && getsid(0) == getpid()) {
      // A hangup goes to the session's leader alone, which the program would have been.
      kill(child_, SIGHUP);
      kill(child_, SIGCONT);
    }
  }

  bool group_was_interrupted() const { return group_was_interrupted_; }

 private:
  static constexpr Nanoseconds kLongestEcho = 20'000'000;

  pid_t child_;
  SignalWatch watch_;
  siginfo_t last_of_group_{};
  Nanoseconds last_of_group_time_ = 0;
  bool group_was_interrupted_ = false;
};

Outcome wait_for(pid_t child, const HeldSignals& signals, SignalRelay& relay) {
  siginfo_t state{};
  while (waitid(P_PID, static_cast<id_t>(child), &state, WEXITED | WNOHANG | WNOWAIT) == 0 && state.si_pid == 0)
    relay.pass_on(signals.take(true));
  for (siginfo_t signal = signals.take(false); signal.si_signo != 0; signal = signals.take(false))
    relay.pass_on(signal);
  Outcome outcome;
  std::getline(std::ifstream("/proc/" + std::to_string(child) + "/comm"), outcome.last_name);
  waitpid(child, nullptr, 0);
  outcome.signal = state.si_code == CLD_EXITED ? 0 : state.si_status;
  outcome.exit_status = outcome.signal != 0 ? 128 + outcome.signal : state.si_status;
  outcome.was_interrupted = outcome.signal == SIGINT && relay.group_was_interrupted();
  return outcome;
}

}  // namespace

LaunchError::LaunchError(const std::string& program, int error)
    : Error(launch_message(program, error)), exit_status_(error == ENOENT ? 127 : 126) {}

std::string describe_signal(int signal) {
  const char* description = sigdescr_np(signal);
  return "signal " + std::to_string(signal) + " (" + (description != nullptr ? description : "real-time") + ")";
}

std::filesystem::path find_program(const std::string& program) {
  std::filesystem::path file = program;
  int error = ENOENT;
  if (program.find('/') != std::string::npos) {
    error = obstacle_to(file);
  } else {
    const char* path = secure_getenv("PATH");
    std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
    for (std::string folder; error != 0 && std::getline(folders, folder, ':');) {
      file = std::filesystem::path(folder.empty() ? "." : folder) / program;
      if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored)) error = obstacle_to(file);
    }
  }
  if (error != 0) throw LaunchError(program, error);

  std::array<char, 256> start{};
  std::array<char, 256> interpreter{};
  std::ifstream(file).read(start.data(), start.size() - 1);
  const bool is_script = std::sscanf(start.data(), "#! %255[^ \t\n]", interpreter.data()) == 1 && interpreter[0] == '/';
  if (is_script && obstacle_to(interpreter.data()) == ENOENT) throw LaunchError(file.string(), ENOENT);
  return file;
}

Outcome run_child(const std::vector<std::string>& command, const Environment& environment, unsigned time_limit,
                  const std::function<void()>& when_started) {
  std::vector<std::string> arguments = command;
  std::vector<std::string> variables = merged(environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);
  const HeldSignals signals;

  // A successful exec closes the pipe. A failed one sends its errno.
  std::array<int, 2> failure{};
  const pid_t child = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw LaunchError(command.front(), errno);
  int error = 0;
  if (child == 0) {
    signals.restore();
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // Whoever kills us means the program.
    alarm(time_limit);
    execvpe(argv.front(), argv.data(), envp.data());
    error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0 ? 127 : 126);
  }
  SignalRelay relay(child);
  close(failure[1]);
  const bool failed = read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  if (!failed && when_started) when_started();
  Outcome outcome = wait_for(child, signals, relay);
  if (failed) throw LaunchError(command.front(), error);
  return outcome;
}

}  // namespace kernlap::cli
