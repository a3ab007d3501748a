// Keeps its warm-up out of the trace.
#include <iostream>

#include "kernlap/kernlap.hpp"

int main() try {
  const auto device = kernlap::Device::select();
  const kernlap::Queue queue(device);
  const kernlap::Kernel kernel(device.build("kernel void answer() {}"), "answer");
  const auto serve = [&](int requests) {
    while (requests-- > 0) queue.launch(kernel, {.global = {64}}, {}).wait();
  };

  serve(10);  // Under `kernlap run --paused`, these are left out.
  kernlap::start_tracing();
  serve(100);
  kernlap::stop_tracing();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
