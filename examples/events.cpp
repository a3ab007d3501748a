// Host and device work in one graph, behind a gate.
#include <cmath>
#include <iostream>
#include <numeric>

#include "kernlap/kernlap.hpp"

int main() try {
  const auto device = kernlap::Device::select();
  const kernlap::Queue queue(device);
  const auto scheduler = kernlap::make_tbb_scheduler();
  const kernlap::Kernel scale(device.build("kernel void scale(global float* x, float k) { x[get_global_id(0)] *= k; }"),
                              "scale");
  std::vector<float> values(1000);
  const auto bytes = std::as_writable_bytes(std::span(values));
  const kernlap::Buffer buffer = device.allocate(bytes.size());

  kernlap::UserEvent gate;
  const auto filled = scheduler->submit("fill", [&] { std::iota(values.begin(), values.end(), 1.0F); }, {gate.event()});
  queue.write(buffer, bytes, {filled});
  const auto scaled = queue.launch(scale, {.global = {values.size()}}, {buffer, 2.0F});
  const auto read = queue.read(buffer, bytes);

  gate.set();  // Nothing has run until now.
  read.wait();
  std::cout << "sum " << std::llround(std::accumulate(values.begin(), values.end(), 0.0)) << '\n';
  if (const auto time = scaled.intervals().executing) std::cout << "scale took " << time->count() << " ns\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
