// Scenarios for sampling, and for the collector's shortcuts.
#include <iostream>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// period ROUNDS: 32 launches again and again. Two objects of "mixed" differ in length. Prints the events given out.
void period(Session& session) {
  cl_kernel first = session.make_kernel("first", 3000);
  cl_kernel brief = session.make_kernel("mixed", 100);
  cl_program program = nullptr;
  check(clGetKernelInfo(brief, CL_KERNEL_PROGRAM, sizeof(cl_program), static_cast<void*>(&program), nullptr));
  cl_kernel lengthy = make(clCreateKernel, program, "mixed");
  const cl_ulong duration = 5000;
  check(clSetKernelArg(lengthy, 0, sizeof duration, &duration));
  const long before = session.counter("given_events");
  for (long round = 0; round < session.number(0); ++round) {
    launch(session.queue, first);
    launch(session.queue, brief, 30);
    launch(session.queue, lengthy);
    check(clFinish(session.queue));
  }
  std::cout << session.counter("given_events") - before << '\n';
}

/// batch: 1000 launches with a failing one in the middle, and one clFinish. Prints the driver's counts of questions.
void batch(Session& session) {
  cl_kernel work = session.make_kernel("work", 10);
  launch(session.queue, work, 500);
  launch(session.queue, session.make_kernel("fail"));
  launch(session.queue, work, 499);
  check(clFinish(session.queue));
  std::cout << session.counter("status_queries") << ' ' << session.counter("complete_queries") << '\n';
}

/// context-copies: prints how many events live after a copy of the context has gone, and after the context itself.
void context_copies(Session& session) {
  launch(session.queue, session.make_kernel("work", 0), 5);
  check(clFlush(session.queue));
  check(clRetainContext(session.context));
  for (int i = 0; i < 2; ++i) {
    check(clReleaseContext(session.context));
    std::cout << session.counter("events") << '\n';
  }
}

/// long-waits LAUNCHES: twice, that many instant launches and a gated one, and a long clFinish. Prints how many events
/// live during each, apart from the gate and its launch.
void long_waits(Session& session) {
  cl_kernel work = session.make_kernel("work", 0);
  for (long round = 1; round <= 2; ++round) {
    cl_event gate = session.make_user_event();
    launch(session.queue, work, session.number(0));
    check(clReleaseEvent(launch_after(session.queue, work, {gate})));
    std::thread opener([&] {
      while (session.counter("finishes") < round) std::this_thread::yield();
      std::cout << session.counter("events") - 2 << '\n';
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      check(clSetUserEventStatus(gate, CL_COMPLETE));
    });
    check(clFinish(session.queue));
    opener.join();
    check(clReleaseEvent(gate));
  }
}

}  // namespace

Scenarios control_scenarios() {
  return {{"period", period}, {"batch", batch}, {"context-copies", context_copies}, {"long-waits", long_waits}};
}

}  // namespace kernlap::scenario
