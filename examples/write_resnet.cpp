// Writes a ResNet-18 with seeded random weights, so that there is a model to try without a download.
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <vector>

namespace {

using Message = protozero::pbf_writer;  // The field numbers are those of onnx.proto.
using Numbers = std::vector<std::int64_t>;

class GraphWriter {
 public:
  explicit GraphWriter(std::string& bytes) : graph_(bytes) { graph_.add_string(2, "resnet18"); }

  std::string node(const std::string& type, const std::string& name, const std::vector<std::string>& inputs,
                   const std::map<std::string, Numbers>& attributes = {}) {
    Message node(graph_, 1);
    for (const std::string& input : inputs) node.add_string(1, input);
    node.add_string(2, name + ".out");
    node.add_string(3, name);
    node.add_string(4, type);
    for (const auto& [key, values] : attributes) {
      Message attribute(node, 5);
      attribute.add_string(1, key);
      const bool is_list = values.size() > 1;
      for (const std::int64_t value : values) attribute.add_int64(is_list ? 8 : 3, value);
      attribute.add_int32(20, is_list ? 7 : 2);
    }
    return name + ".out";
  }

  std::string weights(const std::string& name, const Numbers& shape, float mean, float deviation) {
    Message tensor(graph_, 5);
    std::size_t count = 1;
    for (const std::int64_t size : shape) {
      tensor.add_int64(1, size);
      count *= size;
    }
    std::vector<float> values(count);
    std::normal_distribution distribution(mean, deviation);
    for (float& value : values) value = distribution(random_);
    tensor.add_int32(2, 1);
    tensor.add_string(8, name);
    tensor.add_bytes(9, reinterpret_cast<const char*>(values.data()), count * sizeof(float));
    return name;
  }

  /// An input with field 11, and an output with 12.
  std::string declare(std::uint32_t field, const std::string& name, const Numbers& sizes) {
    Message info(graph_, field);
    info.add_string(1, name);
    Message type(info, 2);
    Message tensor(type, 1);
    tensor.add_int32(1, 1);
    Message shape(tensor, 2);
    for (const std::int64_t size : sizes) Message(shape, 1).add_int64(1, size);
    return name;
  }

  std::string convolution(const std::string& name, const std::string& input, std::int64_t channels,
                          std::int64_t filters, std::int64_t size, std::int64_t stride) {
    const float deviation = std::sqrt(1.5F / static_cast<float>(channels * size * size));
    std::vector operands{
        node("Conv", name, {input, weights(name + ".weights", {filters, channels, size, size}, 0, deviation)},
             {{"kernel_shape", {size, size}}, {"strides", {stride, stride}}, {"pads", Numbers(4, size / 2)}})};
    for (const auto& [part, mean] : {std::pair(".scale", 1.0F), {".shift", 0.0F}, {".mean", 0.0F}, {".variance", 1.0F}})
      operands.push_back(weights(name + part, {filters}, mean, 0.05F));
    return node("BatchNormalization", name + ".bn", operands);
  }

 private:
  Message graph_;
  std::mt19937 random_;
};

void write_resnet(GraphWriter graph) {
  std::string x = graph.convolution("conv1", graph.declare(11, "input", {1, 3, 224, 224}), 3, 64, 7, 2);
  x = graph.node("MaxPool", "maxpool", {graph.node("Relu", "relu", {x})},
                 {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}, {"pads", {1, 1, 1, 1}}});
  std::int64_t channels = 64;
  for (int block = 0; block < 8; ++block) {
    const std::string name = "layer" + std::to_string(1 + block / 2) + '.' + std::to_string(block % 2);
    const std::int64_t filters = 64 << block / 2;
    std::string y = graph.convolution(name + ".conv1", x, channels, filters, 3, filters / channels);
    y = graph.convolution(name + ".conv2", graph.node("Relu", name + ".relu1", {y}), filters, filters, 3, 1);
    if (filters != channels) x = graph.convolution(name + ".downsample", x, channels, filters, 1, 2);
    x = graph.node("Relu", name + ".relu2", {graph.node("Add", name + ".add", {y, x})});
    channels = filters;
  }
  x = graph.node("Flatten", "flatten", {graph.node("GlobalAveragePool", "avgpool", {x})});
  x = graph.node("Gemm", "fc",
                 {x, graph.weights("fc.weights", {1000, 512}, 0, 0.04F), graph.weights("fc.bias", {1000}, 0, 0.1F)},
                 {{"transB", {1}}});
  graph.declare(12, x, {1, 1000});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: write_resnet FILE.onnx");
  std::string graph;
  write_resnet(GraphWriter(graph));
  std::string bytes;
  Message model(bytes);
  model.add_int64(1, 7);
  model.add_message(7, graph);
  Message(model, 8).add_int64(2, 11);
  if (!(std::ofstream(argv[1], std::ios::binary) << bytes << std::flush))
    throw std::runtime_error("cannot write the file");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
