// What a run costs from C++, as python_cost.py's baseline: network_run MODEL.onnx DEVICE RUNS
// It prints the median us of a run whose inputs are on the device, and of one from the host's memory and back.
#include <fmt/format.h>

#include <algorithm>

#include "kernlap/kernlap.hpp"

namespace {

double median_microseconds(int runs, const std::function<void()>& run) {
  std::vector<double> times(runs);
  for (double& time : times) {
    const auto begin = std::chrono::steady_clock::now();
    run();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace kernlap;
  if (argc != 4) throw Error("usage: network_run MODEL.onnx DEVICE RUNS");
  const int runs = std::max(std::stoi(argv[3]), 1);
  const Device device = Device::select(argv[2]);
  const Queue queue(device);
  Network network(load_onnx(argv[1], Types::stored), device, {}, Registry::built_in(), Types::stored);
  Network::Inputs inputs;
  for (const Value& input : network.inputs()) {
    const Tensor zeros = Tensor::of_bytes(input.type, std::vector<std::byte>(input.type.bytes()));
    network.bind(input.name, zeros);
    inputs[input.name] = zeros;
  }
  const auto from_host = [&] {
    const Run run = network.run({}, inputs);
    run.done().wait();
    for (const Run::Output& output : run.outputs()) {
      std::vector<std::byte> bytes(output.type.bytes());
      queue.read(output.buffer, bytes).wait();
    }
  };
  const double on_device = median_microseconds(runs, [&] { network.run().done().wait(); });
  fmt::print("{} {}\n", on_device, median_microseconds(runs, from_host));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
