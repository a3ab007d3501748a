// The head of an SSD detector, built in C++ from data, input and prior-box nodes, and run behind a user event.
#include <algorithm>
#include <iostream>
#include <kernlap/kernlap.hpp>
#include <random>

namespace {

using Floats = std::vector<float>;
using kernlap::Shape;

kernlap::Tensor random_weights(const Shape& shape) {
  static std::mt19937 random;
  Floats values(kernlap::TensorType{.shape = shape}.count());
  std::ranges::generate(values, [] { return std::normal_distribution(0.0F, 0.1F)(random); });
  return kernlap::Tensor::of_floats(shape, std::move(values));
}

kernlap::Graph detector() {
  constexpr int kBoxesPerCell = 4;
  kernlap::Graph graph;
  const auto image = graph.input("image", {1, 3, 64, 64});
  const auto weights = graph.data("stem.weights", random_weights({16, 3, 4, 4}));
  const auto stem = graph.add("Conv", "stem", {image, weights}, {{"strides", Shape{4, 4}}});
  const auto features = graph.add("Relu", "features", {stem});
  const auto priors =
      graph.add("PriorBox", "priors", {features, image},
                {{"min_size", Floats{8}}, {"max_size", Floats{16}}, {"aspect_ratio", Floats{2}}, {"flip", 1}});

  const auto head = [&](const std::string& name, int values_per_box) {
    const auto filters = graph.data(name + ".weights", random_weights({kBoxesPerCell * values_per_box, 16, 3, 3}));
    const auto cells = graph.add("Conv", name + ".conv", {features, filters}, {{"pads", Shape{1, 1, 1, 1}}});
    const auto by_cell = graph.add("Transpose", name + ".by_cell", {cells}, {{"perm", Shape{0, 2, 3, 1}}});
    const auto rows = graph.data(name + ".rows", kernlap::Tensor::of_integers({2}, {-1, values_per_box}));
    return graph.add("Reshape", name, {by_cell, rows});
  };
  graph.outputs = {priors, head("offsets", 4), graph.add("Softmax", "scores", {head("classes", 3)})};
  return graph;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto device = kernlap::Device::select(argc > 1 ? argv[1] : "");
  kernlap::Network network(detector(), device);

  const kernlap::TensorType type = network.inputs().front().type;
  const kernlap::Buffer frame = device.allocate(type.bytes());
  network.bind("image", frame, type);

  kernlap::UserEvent frame_arrived;
  const kernlap::Run run = network.run({frame_arrived.event()});
  std::cout << "before the frame: " << (run.done().state() == kernlap::Event::State::pending ? "pending" : "done")
            << '\n';

  kernlap::Queue(device).write(frame, random_weights(type.shape).bytes()).wait();
  frame_arrived.set();
  const kernlap::Tensor scores = run.read("scores");

  const auto best = (std::ranges::max_element(scores.floats()) - scores.floats().begin()) / 3;
  const kernlap::Tensor priors = run.read("priors");
  std::cout << scores.shape().front() << " boxes; the surest has the prior";
  for (const float edge : priors.floats().subspan(4 * best, 4)) std::cout << ' ' << edge;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
