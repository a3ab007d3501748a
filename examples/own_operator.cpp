// Three ways to add an operator: a formula, a kernel, and host code.
#include <algorithm>
#include <iostream>
#include <kernlap/kernlap.hpp>

namespace {

using kernlap::Layer;

constexpr const char* kReverse = R"(
  kernel void reverse(global const float* x, global float* y) {
    y[get_global_id(0)] = x[get_global_size(0) - 1 - get_global_id(0)];
  })";

void launch_reverse(kernlap::Step& step) {
  const std::size_t count = step.layer().result().type.count();
  step.launch(kReverse, "reverse", {.global = {count}}, {step.input(0), step.result()});
}

std::vector<kernlap::Tensor> count_positive(const Layer& layer, kernlap::Scheduler& /*for parallel loops*/) {
  const auto values = layer.known(0).floats();
  return {kernlap::Tensor::of_floats(
      {}, {static_cast<float>(std::ranges::count_if(values, [](float x) { return x > 0; }))})};
}

kernlap::Registry with_our_operators() {
  const kernlap::Operator same_shape{.infer = [](Layer& layer) { layer.outputs[0].type = layer.input(0).type; }};
  auto registry = kernlap::Registry::built_in();
  registry.add("Cube", same_shape).add({"Cube"}, kernlap::elementwise("x0 * x0 * x0"));
  registry.add("Reverse", same_shape).add({"Reverse"}, {.prepare = launch_reverse});

  registry.add("Count", {.infer = [](Layer& layer) { layer.outputs[0].type = {}; }});
  registry.add({"Count", kernlap::Engine::host}, {.compute = count_positive});
  return registry;
}

}  // namespace

int main(int argc, char** argv) try {
  kernlap::Graph graph;
  const auto reversed = graph.add("Reverse", "reversed", {graph.input("x", {3})});
  const auto cube = graph.add("Cube", "cube", {graph.add("Neg", "negated", {reversed})});
  graph.outputs = {cube, graph.add("Count", "count", {cube})};

  kernlap::Network network(graph, kernlap::Device::select(argc > 1 ? argv[1] : ""), {}, with_our_operators());
  network.bind("x", kernlap::Tensor::of_floats({3}, {-3, 2, -1}));
  const kernlap::Run run = network.run();

  for (const kernlap::LayerInfo& layer : network.layers()) {
    if (layer.status == kernlap::LayerInfo::Status::fused) std::cout << layer.name << ": fused\n";
  }
  for (const std::string& name : graph.outputs) {
    const kernlap::Tensor output = run.read(name);
    for (const float value : output.floats()) std::cout << value << ' ';
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
