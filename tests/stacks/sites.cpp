// sites NAME [ARG...]: launches from places that are hard to name.
#include "sites.hpp"

#include <alloca.h>

#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
#include <cstdio>
#include <stdexcept>

namespace kernlap::scenario {

template <int Times>
struct Pipeline {
  Session& session;

  [[gnu::always_inline]] void enqueue(cl_kernel kernel) const {
    check(clEnqueueTask(session.queue, kernel, 0, nullptr, nullptr));  // at: inlined
  }
  [[gnu::always_inline]] void run(cl_kernel kernel) const {
    for (int i = 0; i < Times; ++i) enqueue(kernel);  // at: inlining
  }
};

[[gnu::noinline]] void inlined(Session& session) {
  Pipeline<3>{session}.run(session.make_kernel("work"));  // at: outermost
  check(clFinish(session.queue));
}

[[gnu::noinline]] void wrapped(Session& session) {
  const cl::CommandQueue queue(session.queue, true);
  const cl::Kernel kernel(session.make_kernel("work"));
  check(queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(64)));  // at: wrapped
}

/// Its frame has a size that is known only when it runs, and an alignment of its own.
[[gnu::noinline]] void launch_from_realigned(Session& session, std::size_t size, int, int, int, int, int last) {
  alignas(128) std::array<char, 128> aligned{};
  void* grown = alloca(size + last);
  asm volatile("" : : "r"(aligned.data()), "r"(grown) : "memory");
  check(clEnqueueTask(session.queue, session.make_kernel("work"), 0, nullptr, nullptr));
}

[[gnu::noinline]] void realigned(Session& session) {
  launch_from_realigned(session, session.devices.size(), 1, 2, 3, 4, 5);  // at: realigned
  check(clFinish(session.queue));
}

[[gnu::noinline]] void throw_after_launch(Session& session, cl_kernel kernel) {
  const auto announce = [](Session* owner) { std::printf("unwound %d\n", clFinish(owner->queue)); };
  const std::unique_ptr<Session, decltype(announce)> guard(&session);
  launch(session.queue, kernel);
  throw std::runtime_error("thrown");
}

void exceptions(Session& session) {
  for (int round = 0; round < 2; ++round) {
    try {
      throw_after_launch(session, session.make_kernel("work"));
    } catch (const std::runtime_error& error) {
      std::puts(error.what());
    }
  }
}

}  // namespace kernlap::scenario

int main(int argc, char** argv) try {
  using namespace kernlap::scenario;
  Scenarios all{{"inlined", inlined}, {"wrapped", wrapped}, {"realigned", realigned}, {"exceptions", exceptions}};
  all.merge(host_work_scenarios());
  all.merge(odd_stack_scenarios());
  const auto& scenario = all.at(argc > 1 ? argv[1] : "");
  Session session({argv + 2, argv + argc});
  scenario(session);
} catch (const std::exception& error) {
  std::fprintf(stderr, "bad scenario or arguments: %s\n", error.what());
  return 2;
}
