// What a network's executor costs, against a loop written by hand over the same kernels.
//
//   executor_cost [DEVICE]
#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <kernlap/kernlap.hpp>

namespace {

constexpr const char* kSource =
#include "spin.cl.inc"
    ;
constexpr std::size_t kLayers = 54;  // As many launches as MobileNetV2.
constexpr std::size_t kItems = 64;
constexpr int kRuns = 400;

kernlap::Network chain(const kernlap::Device& device, int rounds) {
  auto registry = kernlap::Registry::built_in();
  registry.add("Spin", {.infer = [](kernlap::Layer& layer) { layer.outputs[0].type = layer.input(0).type; }});
  registry.add({"Spin"}, {.prepare = [rounds](kernlap::Step& step) {
                 step.input(0);
                 step.launch(kSource, "spin", {{kItems}, {kItems}}, {step.result(), rounds});
               }});
  kernlap::Graph graph;
  std::string last = graph.input("x", {kItems});
  while (graph.nodes.size() < kLayers) last = graph.add("Spin", std::to_string(graph.nodes.size()), {last});
  graph.outputs = {last};
  return {
      graph, device, {.values = {{"x", kernlap::Tensor::of_floats({kItems}, std::vector<float>(kItems))}}}, registry};
}

void compare(const kernlap::Device& device, int rounds) {
  kernlap::Network network = chain(device, rounds);
  const auto queue =
      kernlap::Handle<cl_command_queue>::adopt(clCreateCommandQueue(device.context(), device.get(), 0, nullptr));
  const std::array buffers{device.allocate(kItems * sizeof(float)), device.allocate(kItems * sizeof(float))};
  std::vector<kernlap::Kernel> kernels;
  while (kernels.size() < kLayers) {
    cl_kernel kernel = kernels.emplace_back(device.build(kSource), "spin").get();
    kernlap::Argument(buffers.at(kernels.size() % 2)).set(kernel, 0);
    kernlap::Argument(rounds).set(kernel, 1);
  }
  const auto by_hand = [&] {
    cl_int status = CL_SUCCESS;
    for (const kernlap::Kernel& kernel : kernels)
      status |= clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &kItems, &kItems, 0, nullptr, nullptr);
    if ((status | clFinish(queue.get())) != CL_SUCCESS) throw std::runtime_error("a launch failed");
  };

  std::array<std::vector<double>, 2> times;
  for (int run = 0; run < 2 * kRuns; ++run) {
    const auto begin = std::chrono::steady_clock::now();
    run % 2 == 0 ? by_hand() : network.run().done().wait();
    times.at(run % 2).push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin).count());
  }
  for (std::vector<double>& series : times) std::ranges::sort(series);
  std::cout << kLayers << " kernels of " << rounds << " rounds: by hand " << times[0][kRuns / 2] << " us, executor "
            << times[1][kRuns / 2] << " us, ratio " << times[1][kRuns / 2] / times[0][kRuns / 2] << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const auto device = kernlap::Device::select(argc > 1 ? argv[1] : "");
  std::cout << device.info().name << ", median of " << kRuns << " interleaved runs\n";
  for (const int rounds : {0, 4000}) compare(device, rounds);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
