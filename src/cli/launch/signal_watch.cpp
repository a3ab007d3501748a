#include "cli/launch/signal_watch.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cli/launch/capture_environment.hpp"

namespace kernlap::cli {

SignalWatch::SignalWatch() {
  const std::filesystem::path program = library_folder() / kSignalWatchProgram;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = ends[0];
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1);
  // Its name has no "kernlap" in it, so that a signal from `pkill -f kernlap` is passed on.
  std::string name = kSignalWatchProgram;
  const std::array<char*, 2> arguments{name.data(), nullptr};
  if (posix_spawn(&helper_, program.c_str(), &actions, nullptr, arguments.data(), &arguments.back()) != 0) helper_ = 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
}

SignalWatch::~SignalWatch() {
  close(socket_);
  if (helper_ == 0) return;
  kill(helper_, SIGKILL);
  waitpid(helper_, nullptr, 0);
}

bool SignalWatch::reached_group(int signal) const {
  auto message = static_cast<char>(signal);
  return send(socket_, &message, 1, MSG_NOSIGNAL) == 1 && recv(socket_, &message, 1, 0) == 1 && message != 0;
}

}  // namespace kernlap::cli
