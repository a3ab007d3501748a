// Scenarios in which the recorder's memory could grow.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "session.hpp"

namespace kernlap::scenario {
namespace {

/// A file that the test shares.
struct Progress {
  std::atomic<long> pid;
  std::atomic<long> returned;  ///< How many launches have.
  std::atomic<long> stop;
};

/// Ten launches, with a new object of each kind that the recorder keeps something about.
void churn(const Session& session, cl_program program, Progress& progress) {
  cl_command_queue own = session.make_queue();
  cl_kernel kernel = make(clCreateKernel, program, "work");
  cl_mem buffer = session.make_buffer(64);
  cl_event gate = session.make_user_event();
  const cl_ulong duration = 1000;
  check(clSetKernelArg(kernel, 0, sizeof duration, &duration));
  cl_event gated = launch_after(own, kernel, {gate});
  ++progress.returned;
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  for (int i = 1; i < 10; ++i, ++progress.returned) launch(i % 2 == 0 ? own : session.queue, kernel);
  check(clWaitForEvents(1, &gated));
  check(clFinish(own));
  check(clFinish(session.queue));
  check(clReleaseEvent(gated));
  check(clReleaseEvent(gate));
  check(clReleaseMemObject(buffer));
  check(clReleaseKernel(kernel));
  check(clReleaseCommandQueue(own));
}

/// endure FILE THREADS MICROSECONDS: each thread rests that long between rounds, and is replaced after 50 of them.
void endure(Session& session) {
  const int file = open(session.arguments.at(0).c_str(), O_RDWR);
  void* shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  check(shared != MAP_FAILED ? CL_SUCCESS : CL_INVALID_VALUE);
  auto& progress = *static_cast<Progress*>(shared);
  cl_program program = nullptr;
  check(clGetKernelInfo(session.make_kernel("work"), CL_KERNEL_PROGRAM, sizeof(cl_program),
                        static_cast<void*>(&program), nullptr));
  progress.pid = getpid();

  const auto rounds = [&] {
    for (int round = 0; round < 50 && progress.stop == 0; ++round) {
      churn(session, program, progress);
      std::this_thread::sleep_for(std::chrono::microseconds(session.number(2)));
    }
  };
  std::vector<std::jthread> workers(session.number(1));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      while (progress.stop == 0) std::thread(rounds).join();
    });
  }
}

/// Has many objects alive at once, so that no address is reused, and prints the heap that each leaves behind.
void many_objects(Session& session) {
  constexpr long kObjects = 20'000;
  const auto heap = [] { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const auto measure = [&](const char* kind, auto create, auto retain, auto release) {
    std::vector<decltype(create())> objects(kObjects);
    const long before = heap();
    for (auto& object : objects) check(retain(object = create()));
    for (int reference = 0; reference < 2; ++reference) {
      for (auto* object : objects) check(release(object));
    }
    std::cout << kind << ' ' << (heap() - before) / kObjects << '\n';
  };
  const auto make_program = [&] {
    const char* source = "";
    cl_program program = make(clCreateProgramWithSource, session.context, 1, &source, nullptr);
    check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    return program;
  };
  const auto make_kernel = [&] {
    cl_program program = make_program();
    cl_kernel kernel = make(clCreateKernel, program, "work");
    check(clReleaseProgram(program));
    return kernel;
  };
  const auto make_command_buffer = [&] {
    return make(KERNLAP_EXTENSION(clCreateCommandBufferKHR), 1, &session.queue, nullptr);
  };
  measure("buffer", [&] { return session.make_buffer(64); }, clRetainMemObject, clReleaseMemObject);
  measure("event", [&] { return session.make_user_event(); }, clRetainEvent, clReleaseEvent);
  measure("queue", [&] { return session.make_queue(); }, clRetainCommandQueue, clReleaseCommandQueue);
  measure("command_buffer", make_command_buffer, KERNLAP_EXTENSION(clRetainCommandBufferKHR),
          KERNLAP_EXTENSION(clReleaseCommandBufferKHR));
  measure("program", make_program, clRetainProgram, clReleaseProgram);
  measure("kernel", make_kernel, clRetainKernel, clReleaseKernel);
}

/// Launches 20,000 times while a collection of the same queue is held up. Prints the most events alive.
void held_up(Session& session) {
  const auto work = [](cl_event, cl_int, void* data) {
    const Session& same = *static_cast<Session*>(data);
    cl_kernel kernel = same.make_kernel("meanwhile", 0);
    for (int round = 0; round < 200; ++round) {
      launch(same.queue, kernel, 100);
      check(clFinish(same.queue));
    }
  };
  cl_event first = launch_after(session.queue, session.make_kernel("first", 1'000'000));
  check(clSetEventCallback(first, CL_COMPLETE, work, &session));
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  // This makes the recorder ask about the event, and the fake driver runs callbacks inside that question.
  check(clReleaseCommandQueue(session.make_queue()));
  std::cout << session.counter("most_events") << '\n';
}

/// Uses a queue and a program again that only an event and a kernel have kept alive. Prints the queue's properties.
void revival(Session& session) {
  cl_command_queue queue = session.make_queue();
  cl_kernel first = session.make_kernel("first", 0, "-DREVIVED");
  launch_after(queue, first);
  cl_program program = nullptr;
  check(clGetKernelInfo(first, CL_KERNEL_PROGRAM, sizeof(cl_program), static_cast<void*>(&program), nullptr));
  check(clReleaseCommandQueue(queue));
  check(clRetainCommandQueue(queue));

  std::vector<cl_command_queue> others(1000);
  for (cl_command_queue& other : others) other = session.make_queue();
  for (cl_command_queue other : others) check(clReleaseCommandQueue(other));
  launch(queue, make(clCreateKernel, program, "second"));
  check(clFinish(queue));
  cl_command_queue_properties properties = 0;
  check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr));
  std::cout << properties << '\n';
}

}  // namespace

Scenarios endurance_scenarios() {
  return {{"endure", endure}, {"many-objects", many_objects}, {"held-up", held_up}, {"revival", revival}};
}

}  // namespace kernlap::scenario
