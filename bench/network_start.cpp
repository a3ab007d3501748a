// How long a network takes to be ready, and the host's memory for that: network_start MODEL.onnx [SYMBOL SIZE]...
// Run it twice, so that the second finds its programs in the cache.
#include <fmt/format.h>
#include <sys/resource.h>

#include "kernlap/kernlap.hpp"

int main(int argc, char** argv) try {
  using Clock = std::chrono::steady_clock;
  const auto seconds_since = [](Clock::time_point begin) {
    return std::chrono::duration<double>(Clock::now() - begin).count();
  };
  const auto peak_megabytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
  };
  if (argc < 2) throw kernlap::Error("usage: network_start MODEL.onnx [SYMBOL SIZE]...");
  kernlap::CompileOptions options;
  for (int index = 2; index + 1 < argc; index += 2) options.shapes[argv[index]] = {std::stoll(argv[index + 1])};

  const auto begin = Clock::now();
  const auto device = kernlap::Device::select();
  const double driver_seconds = seconds_since(begin);
  const double driver_megabytes = peak_megabytes();
  const kernlap::Graph graph = kernlap::load_onnx(argv[1], kernlap::Types::stored);
  kernlap::Network network(graph, device, options);
  const auto run_on = [&](std::int64_t longer) {
    for (kernlap::Value input : network.inputs()) {
      input.type.shape.back() += longer;
      network.bind(input.name, kernlap::Tensor::of_floats(input.type.shape, std::vector<float>(input.type.count(), 1))
                                   .converted(input.type.data));
    }
    const auto asked = Clock::now();
    const kernlap::Run run = network.run();
    const double seconds = seconds_since(asked);
    run.done().wait();
    return seconds;
  };
  const double ready = seconds_since(begin);
  run_on(0);
  double weights = 0;
  for (const auto& [name, tensor] : graph.constants) weights += static_cast<double>(tensor.bytes().size()) / 1e6;
  fmt::print("{}: ready in {:.2f} s, of which the driver's start {:.2f} s; first result at {:.2f} s\n",
             device.info().name, ready, driver_seconds, seconds_since(begin));
  fmt::print(
      "Weights {:.0f} MB. The process peaked at {:.0f} MB, from {:.0f} MB with the driver alone. The device holds "
      "{:.0f} MB\n",
      weights, peak_megabytes(), driver_megabytes, static_cast<double>(network.device_bytes()) / 1e6);
  if (!options.shapes.empty())
    fmt::print("A run with each input's last axis one longer is planned in {:.1f} ms\n", 1000 * run_on(1));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
