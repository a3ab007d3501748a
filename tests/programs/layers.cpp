// An engine on libkernlap, with known kernel times on the fake driver. It prints what its own kernel timer saw.
#include <CL/cl.h>

#include <iostream>

#include "kernlap/kernlap.hpp"

int main() try {
  using namespace kernlap;
  const auto timer = make_instrument("kernel_timer");
  const auto device = Device::select();
  const Queue queue(device);
  const auto scheduler = make_inline_scheduler();
  const auto launch = [&](const char* name, cl_ulong duration) {
    return queue.launch(Kernel(device.build(""), name), {{1}}, {duration});
  };
  timer->start();
  for (int iteration = 0; iteration < 2; ++iteration) {
    launch("loose", 1);
    const Scope block("block");
    launch("own", 10);
    {
      Scope conv("conv");
      conv.set("stride", "2");
      launch("gemm", 100);
      launch("bias", 1000).wait_for(std::chrono::hours(1));
    }
    const Scope host("host");
    scheduler->parallel_for("sort", 8, [](std::size_t, std::size_t) {});
  }
  timer->stop();
  for (const Measurement& measurement : timer->measurements()) std::cout << measurement.value.value_or(-1) << ' ';
  return clFinish(queue.get());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 5;
}
