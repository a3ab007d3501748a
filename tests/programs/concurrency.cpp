// Scenarios with threads, callbacks, gates and several queues.
#include <iostream>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// threads COUNT LAUNCHES: each thread launches that many on the shared queue, and as many on one of its own.
void threads(Session& session) {
  cl_kernel shared = session.make_kernel("shared");
  std::vector<std::jthread> workers;
  workers.reserve(session.number(0));
  for (long t = 0; t < session.number(0); ++t) {
    workers.emplace_back([&, t] {
      cl_command_queue own = session.make_queue(t % 2 == 0 ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
      cl_kernel kernel = session.make_kernel("own");
      for (long i = 0; i < session.number(1); ++i) {
        cl_event event = launch_after(session.queue, shared);
        check(clReleaseEvent(launch_after(own, kernel, {event})));
        if (i % 37 == 0) check(clWaitForEvents(1, &event));
        check(clReleaseEvent(event));
      }
      check(clFinish(own));
      check(clFinish(session.queue));
      check(clReleaseCommandQueue(own));
    });
  }
}

/// short-threads COUNT: one after another, each with one launch.
void short_threads(Session& session) {
  cl_kernel kernel = session.make_kernel("work");
  for (long t = 0; t < session.number(0); ++t) std::thread([&] { launch(session.queue, kernel); }).join();
  check(clFinish(session.queue));
}

/// Each of 50 callbacks enqueues a kernel, opens a gate, and drops the last reference to its event.
void callbacks(Session& session) {
  struct Work {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_event gate;
  };
  cl_kernel first = session.make_kernel("first");
  cl_kernel gated = session.make_kernel("gated");
  Work work{session.make_queue(), session.make_kernel("from_callback"), nullptr};
  for (int round = 0; round < 50; ++round) {
    work.gate = session.make_user_event();
    cl_event event = launch_after(session.queue, first);
    if (round % 2 == 0) check(clFinish(session.queue));
    cl_event last = launch_after(session.queue, gated, {work.gate});
    const auto callback = [](cl_event finished, cl_int, void* data) {
      const Work copy = *static_cast<Work*>(data);
      launch(copy.queue, copy.kernel);
      check(clReleaseEvent(finished));
      check(clSetUserEventStatus(copy.gate, CL_COMPLETE));
    };
    check(clSetEventCallback(event, CL_COMPLETE, callback, &work));
    check(clWaitForEvents(1, &last));
  }
  check(clFinish(work.queue));
}

/// Releases the kernel, queue and event of a gated command, and makes others that may get their addresses.
void early_release(Session& session) {
  cl_event gate = session.make_user_event();
  cl_command_queue queue = session.make_queue();
  cl_kernel kernel = session.make_kernel("released", 5000);
  cl_event event = launch_after(queue, kernel, {gate});
  cl_event after = launch_after(session.queue, session.make_kernel("after", 7000), {event});
  check(clReleaseEvent(event));
  check(clReleaseKernel(kernel));
  check(clReleaseCommandQueue(queue));
  cl_command_queue other = session.make_queue();
  launch(other, session.make_kernel("newcomer", 3000));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clWaitForEvents(1, &after));
  check(clFinish(other));
}

/// gate PENDING PROPERTIES: prints the status queries made for 1000 waited launches, while PENDING others are gated.
void gate(Session& session) {
  cl_event gate = session.make_user_event();
  cl_command_queue held = session.make_queue(session.number(1));
  cl_kernel gated = session.make_kernel("gated");
  for (long i = 0; i < session.number(0); ++i) check(clReleaseEvent(launch_after(held, gated, {gate})));
  cl_kernel free = session.make_kernel("free", 0);
  check(clFinish(session.queue));  // Each gated command is asked about once, as part of its own cost.
  const long before = session.counter("status_queries");
  for (int i = 0; i < 1000; ++i) {
    cl_event event = launch_after(session.number(1) != 0 ? held : session.queue, free);
    check(clWaitForEvents(1, &event));
    check(clReleaseEvent(event));
  }
  std::cout << session.counter("status_queries") - before << ' ' << session.counter("events") << '\n';
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(held));
}

/// On one out-of-order queue, 1000 commands never run while 20,000 finish unwaited. Prints the most events alive.
void overtaking(Session& session) {
  cl_command_queue queue = session.make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = session.make_user_event();
  cl_kernel gated = session.make_kernel("gated");
  for (int i = 0; i < 1000; ++i) check(clReleaseEvent(launch_after(queue, gated, {gate})));
  launch(queue, session.make_kernel("free", 0), 20'000);
  std::cout << session.counter("most_events") << '\n';
}

/// On an out-of-order queue: a, then b and c side by side, then d, whose wait list and event share a variable.
void diamond(Session& session) {
  cl_command_queue queue = session.make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = session.make_user_event();
  cl_event a = launch_after(queue, session.make_kernel("a", 1'000'000), {gate});
  std::array middle{launch_after(queue, session.make_kernel("b", 50'000'000), {a}),
                    launch_after(queue, session.make_kernel("c", 60'000'000), {a})};
  check(clEnqueueTask(queue, session.make_kernel("d", 0), 2, middle.data(), middle.data()));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

/// A kernel fails, and takes the one that waits for it along.
void failure(Session& session) {
  launch(session.queue, session.make_kernel("fine"));
  cl_event gate = session.make_user_event();
  cl_event failed = launch_after(session.queue, session.make_kernel("fail"), {gate});
  cl_event dependent = launch_after(session.queue, session.make_kernel("dependent"), {failed});
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  std::cout << clWaitForEvents(1, &dependent) << '\n';
}

}  // namespace

Scenarios concurrency_scenarios() {
  return {{"threads", threads},     {"short-threads", short_threads},
          {"callbacks", callbacks}, {"early-release", early_release},
          {"gate", gate},           {"diamond", diamond},
          {"failure", failure},     {"overtaking", overtaking}};
}

}  // namespace kernlap::scenario
