#include "engine/graph/fuse.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace kernlap::graph {
namespace {

/// The positions of the layers that read each tensor. The graph's outputs are read from beyond the last layer.
class Readers {
 public:
  explicit Readers(const Resolved& graph) {
    for (std::size_t index = 0; index < graph.layers.size(); ++index) {
      for (const Value& input : graph.layers[index].inputs) readers_[input.name].insert(index);
    }
    for (const Value& output : graph.outputs) readers_[output.name].insert(graph.layers.size());
  }

  const std::set<std::size_t>& of(const Value& value) { return readers_[value.name]; }

 private:
  std::unordered_map<std::string, std::set<std::size_t>> readers_;
};

bool has_known_parameters(const Layer& layer) {
  return std::all_of(layer.inputs.begin() + 1, layer.inputs.end(),
                     [](const Value& input) { return !input || input.constant; });
}

void fold_into(Layer& convolution, const Layer& norm) {
  const auto scale = norm.known(1).floats();
  const auto shift = norm.known(2).floats();
  const auto mean = norm.known(3).floats();
  const auto variance = norm.known(4).floats();
  const double epsilon = norm.real("epsilon", 1e-5F);

  const std::span<const float> old_weights = convolution.known(1).floats();
  std::vector<float> weights(old_weights.begin(), old_weights.end());
  std::vector<float> bias(scale.size());
  const std::size_t per_filter = weights.size() / bias.size();
  for (std::size_t filter = 0; filter < bias.size(); ++filter) {
    const double factor = scale[filter] / std::sqrt(variance[filter] + epsilon);
    for (float& weight : std::span(weights).subspan(filter * per_filter, per_filter))
      weight = static_cast<float>(weight * factor);
    const double old_bias = convolution.has_input(2) ? convolution.known(2).floats()[filter] : 0;
    bias[filter] = static_cast<float>((old_bias - mean[filter]) * factor + shift[filter]);
  }
  const Shape filters{convolution.shape(1).front()};
  convolution.inputs.resize(3);
  convolution.inputs[1].constant = Tensor::of_floats(convolution.shape(1), std::move(weights));
  convolution.inputs[2] = {"", {DataType::float32, filters}, Tensor::of_floats(filters, std::move(bias))};
  convolution.outputs = {norm.outputs.front()};
}

/// The positions of the most followers of `head` that leave only the last one's output to be stored.
std::vector<std::size_t> longest_chain(const std::vector<Layer>& layers, std::size_t head, Readers& readers,
                                       const std::vector<bool>& claimed) {
  constexpr std::size_t kMostOperands = 48;  // A kernel may have as few as 128 arguments.
  const TensorType& type = layers[head].outputs.front().type;
  std::set<std::string> inside{layers[head].outputs.front().name};
  std::set<std::size_t> waiting = readers.of(layers[head].outputs.front());
  std::size_t operands = layers[head].inputs.size();
  std::vector<std::size_t> chain;
  std::size_t closed = 0;
  while (!waiting.empty()) {
    const std::size_t next = waiting.extract(waiting.begin()).value();
    if (next == layers.size() || claimed[next]) break;
    const Layer& layer = layers[next];
    const auto is_reshaped = [&](const Value& input) { return inside.contains(input.name) && input.type != type; };
    operands += layer.inputs.size();
    if (layer.detail.formula.empty() || layer.outputs.front().type != type || operands > kMostOperands ||
        std::ranges::any_of(layer.inputs, is_reshaped)) {
      break;
    }
    chain.push_back(next);
    if (waiting.empty()) closed = chain.size();
    inside.insert(layer.outputs.front().name);
    waiting.merge(std::set(readers.of(layer.outputs.front())));
  }
  chain.resize(closed);
  return chain;
}

void erase_merged(std::vector<Layer>& layers) {
  std::erase_if(layers, [](const Layer& layer) { return layer.outputs.empty(); });
}

}  // namespace

Merged fold_batch_norms(Resolved& graph, const std::set<std::string>& keep) {
  Readers readers(graph);
  Merged merged;
  for (Layer& layer : graph.layers) {
    if (layer.type != "Conv" || !has_known_parameters(layer)) continue;
    const std::set<std::size_t>& next = readers.of(layer.outputs.front());
    if (next.size() != 1 || *next.begin() == graph.layers.size()) continue;
    Layer& norm = graph.layers[*next.begin()];
    if (norm.type != "BatchNormalization" || keep.contains(norm.name) || !has_known_parameters(norm) ||
        norm.integer("training_mode", 0) != 0 || norm.integer("spatial", 1) == 0) {
      continue;
    }
    fold_into(layer, norm);
    merged[norm.name] = layer.name;
    norm.outputs.clear();
  }
  erase_merged(graph.layers);
  return merged;
}

Merged fuse_elementwise(Resolved& graph, const std::set<std::string>& takers) {
  std::vector<Layer>& layers = graph.layers;
  Readers readers(graph);
  std::vector<bool> claimed(layers.size());
  Merged merged;
  // Convolutions choose first, so that a residual sum goes to one rather than to an activation on the other branch.
  for (const bool elementwise_heads : {false, true}) {
    for (std::size_t head = 0; head < layers.size(); ++head) {
      if (claimed[head] || !takers.contains(layers[head].name) ||
          layers[head].detail.formula.empty() == elementwise_heads)
        continue;
      const std::vector<std::size_t> chain = longest_chain(layers, head, readers, claimed);
      if (chain.empty()) continue;
      Layer group = std::exchange(layers[head], {});
      claimed[head] = true;
      for (const std::size_t follower : chain) {
        claimed[follower] = true;
        merged[layers[follower].name] = group.name;
        group.detail.fused.push_back(std::exchange(layers[follower], {}));
      }
      layers[chain.back()] = std::move(group);  // Where all its operands exist.
    }
  }
  erase_merged(layers);
  return merged;
}

}  // namespace kernlap::graph
