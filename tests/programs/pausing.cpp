// Starts and stops the trace around known work. It prints is_tracing() at each step.
#include <iostream>

#include "kernlap/kernlap.h"
#include "kernlap/kernlap.hpp"
#include "session.hpp"

int main() {
  using namespace kernlap;
  const scenario::Session session({});
  cl_kernel seen = session.make_kernel("seen", 1000);
  cl_kernel unseen = session.make_kernel("unseen", 30'000'000);
  const Scope scope("outer");
  std::vector<cl_event> events;
  const auto run_seen = [&] {
    std::cout << is_tracing();
    for (int i = 0; i < 10; ++i) {
      events.push_back(scenario::launch_after(session.queue, seen));
      scenario::check(clFinish(session.queue));
    }
  };
  std::cout << is_tracing();
  start_tracing();
  run_seen();
  stop_tracing();
  std::cout << kernlap_is_tracing();
  scenario::launch(session.queue, unseen);
  scenario::check(clFinish(session.queue));
  kernlap_start_tracing();
  run_seen();
  kernlap_stop_tracing();
  for (cl_event event : events) scenario::check(clReleaseEvent(event));
}
