// Scenarios for habits that could make recording dear, lose records, or change the program.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

cl_int status_of(cl_event event) {
  cl_int status = 0;
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  return status;
}

/// poll ROUNDS [SIGNAL]: flushes, and asks about a finished command and an unfinished one. Then it waits, or dies.
void poll(Session& session) {
  cl_event finished = launch_after(session.queue, session.make_kernel("early"));
  check(clFinish(session.queue));
  cl_event gate = session.make_user_event();
  cl_event held = launch_after(session.queue, session.make_kernel("late"), {gate});
  for (long round = session.number(0); round > 0; --round) {
    check(clFlush(session.queue));
    check(status_of(finished) == CL_COMPLETE && status_of(held) != CL_COMPLETE ? CL_SUCCESS : CL_INVALID_VALUE);
  }
  if (session.arguments.size() > 1) std::raise(static_cast<int>(session.number(1)));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(session.queue));
}

/// busy-queues COUNT HOW: each queue holds one command, and they are ended one by one. Prints how often the driver was
/// asked for a status.
void busy_queues(Session& session) {
  cl_kernel kernel = session.make_kernel("work", 0);
  std::vector<std::tuple<cl_command_queue, cl_event, cl_event>> held;
  for (long count = session.number(0); count > 0; --count) {
    cl_command_queue queue = session.make_queue();
    cl_event gate = session.make_user_event();
    held.emplace_back(queue, gate, launch_after(queue, kernel, {gate}));
  }
  for (const auto& [queue, gate, event] : held) {
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(session.arguments.at(1) == "finish" ? clFinish(queue) : clWaitForEvents(1, &event));
  }
  std::cout << session.counter("status_queries") << '\n' << std::flush;
  _exit(0);  // So that no stamp is read at exit.
}

/// Launches with the standard descriptors closed, while a thread writes to them. Exits with 1 if any write succeeded.
void closed_streams(Session& session) {
  cl_kernel kernel = session.make_kernel("work", 0);
  for (int number = 0; number < 3; ++number) close(number);
  std::atomic<bool> accepted = false;
  {
    const std::jthread logger([&](const std::stop_token& stop) {
      for (int turn = 0; !stop.stop_requested(); ++turn) accepted = accepted || write(turn % 3, "a log line", 10) >= 0;
    });
    for (int round = 0; round < 500; ++round) {
      launch(session.queue, kernel, 100);
      check(clFinish(session.queue));
    }
  }
  const bool still_closed = open("/dev/null", O_RDONLY) == 0;
  _exit(accepted || !still_closed ? 1 : 0);
}

/// Prints the status of a command buffer that the driver refuses, behind a gate that is never opened, and finishes.
void refused_buffer(Session& session) {
  const cl_command_buffer_properties_khr refused = 0;
  cl_command_buffer_khr buffer = make(KERNLAP_EXTENSION(clCreateCommandBufferKHR), 1, &session.queue, &refused);
  cl_event gate = session.make_user_event();
  std::cout << KERNLAP_EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, buffer, 1, &gate, nullptr) << '\n';
  check(clFinish(session.queue));
}

/// buffer-behind PROPERTIES: a command buffer waits for a 30 ms kernel on another queue.
void buffer_behind(Session& session) {
  cl_command_queue queue = session.make_queue(session.number(0));
  cl_command_buffer_khr buffer = make(KERNLAP_EXTENSION(clCreateCommandBufferKHR), 1, &queue, nullptr);
  cl_event gate = session.make_user_event();
  const std::array waits{gate, launch_after(session.queue, session.make_kernel("before", 30'000'000), {gate})};
  check(KERNLAP_EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, buffer, 2, waits.data(), nullptr));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

/// Asks what an event callback may ask, and prints how many queues were created meanwhile.
void callback_questions(Session& session) {
  const std::array<cl_queue_properties, 1> list{};
  cl_command_queue queue = make(clCreateCommandQueueWithProperties, session.context, session.devices[0], list.data());
  cl_event event = launch_after(queue, session.make_kernel("work"));
  check(clFinish(queue));
  const long before = session.counter("queues_made");
  std::array<cl_ulong, 8> answer{};
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), answer.data(), nullptr);
  check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof answer, answer.data(), nullptr));
  std::cout << session.counter("queues_made") - before << '\n';
}

void failed_build(Session& session) {
  const char* source = "kernel void work() {}";
  clBuildProgram(make(clCreateProgramWithSource, session.context, 1, &source, nullptr), 0, nullptr, "-bad-option",
                 nullptr, nullptr);
}

/// midway COMMAND: runs a shell command between two batches of 5,000 launches. "setuid" becomes another user instead.
void midway(Session& session) {
  cl_kernel kernel = session.make_kernel("work", 0);
  launch(session.queue, kernel, 5000);
  check(clFinish(session.queue));
  const std::string& command = session.arguments.at(0);
  check(command == "setuid" ? setuid(65534) : std::system(command.c_str()));  // NOLINT(concurrency-mt-unsafe)
  launch(session.queue, kernel, 5000);
  check(clFinish(session.queue));
}

}  // namespace

Scenarios habit_scenarios() {
  return {{"poll", poll},
          {"busy-queues", busy_queues},
          {"closed-streams", closed_streams},
          {"refused-buffer", refused_buffer},
          {"buffer-behind", buffer_behind},
          {"callback-questions", callback_questions},
          {"failed-build", failed_build},
          {"midway", midway}};
}

}  // namespace kernlap::scenario
