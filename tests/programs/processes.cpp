// Scenarios about how a process ends, forks, and treats its descriptors.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// end HOW: 300 launches finish and 7 never do. HOW is "return", "_exit", "hang", or a signal's number.
void end(Session& session) {
  launch(session.queue, session.make_kernel("finished"), 300);
  check(clFinish(session.queue));
  cl_kernel stuck = session.make_kernel("stuck");
  launch_after(session.queue, stuck, {session.make_user_event()});
  launch(session.queue, stuck, 6);
  const std::string& how = session.arguments.at(0);
  if (how == "return") return;
  if (how == "_exit") _exit(9);
  if (how == "hang") {
    std::cout << "hanging\n" << std::flush;
    clFinish(session.queue);
  }
  std::signal(static_cast<int>(session.number(0)), SIG_DFL);
  std::raise(static_cast<int>(session.number(0)));
}

/// Leaves without a flush or a wait. On the fake driver, these kernels take no time.
void leave(Session& session) { launch(session.queue, session.make_kernel("work", 0), 5); }

void forks(Session& session) {
  cl_kernel parent = session.make_kernel("parent");
  cl_kernel inherited = session.make_kernel("child");
  launch(session.queue, parent, 10);
  for (int i = 0; i < 3; ++i) {
    if (fork() != 0) continue;
    if (i == 0) _exit(0);
    launch(session.queue, inherited, 2000);
    check(clFinish(session.queue));
    cl_command_queue_properties properties = 0;
    check(clGetCommandQueueInfo(session.queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr));
    _exit(static_cast<int>(properties));
  }
  launch(session.queue, parent, 2000);
  check(clFinish(session.queue));
  for (int status = 0; wait(&status) > 0;) check(status);
}

/// exec PROGRAM [ARG...], after 5 launches.
void execute(Session& session) {
  launch(session.queue, session.make_kernel("before_exec"), 5);
  check(clFinish(session.queue));
  std::vector<char*> argv(session.arguments.size() + 1);
  for (std::size_t i = 0; i < session.arguments.size(); ++i) argv[i] = session.arguments[i].data();
  execv(argv[0], argv.data());
}

/// daemon FILE: closes every descriptor, opens FILE in their place, moves to the root, and goes on launching.
void daemon(Session& session) {
  cl_kernel kernel = session.make_kernel("work");
  launch(session.queue, kernel);
  closefrom(3);
  for (int i = 0; i < 8; ++i) open(session.arguments.at(0).c_str(), O_RDWR | O_CREAT, 0600);
  check(chdir("/"));
  errno = EDOM;
  launch(session.queue, kernel, 9999);
  check(errno == EDOM ? CL_SUCCESS : CL_INVALID_VALUE);
  check(clFinish(session.queue));
}

}  // namespace

Scenarios process_scenarios() {
  return {{"end", end},       {"leave", leave},
          {"fork", forks},    {"exec", execute},
          {"daemon", daemon}, {"page-size", [](Session& /*session*/) { std::cout << getpagesize() << '\n'; }}};
}

}  // namespace kernlap::scenario
