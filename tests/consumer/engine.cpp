// Times one launch, which needs the library and the recorder that is installed with it.
#include <iostream>
#include <kernlap/kernlap.hpp>

int main() try {
  const auto device = kernlap::Device::select();
  const kernlap::Kernel kernel(device.build("kernel void work(ulong duration) {}"), "work");
  const auto timer = kernlap::make_instrument("kernel_timer");
  timer->start();
  kernlap::Queue(device).launch(kernel, {.global = {1}}, {std::uint64_t{1234}}).wait();
  timer->stop();
  std::cout << timer->measurements().at(0).value.value_or(0) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
