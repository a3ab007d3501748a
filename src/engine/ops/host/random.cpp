// Random numbers. A node with a seed gives the same ones in every run, and one without gives new ones.
#include <bit>
#include <random>

#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

std::mt19937_64 generator_for(const Layer& layer) {
  return std::mt19937_64(layer.has("seed") ? std::bit_cast<std::uint32_t>(layer.real("seed")) : std::random_device()());
}

void infer_draws(Layer& layer) {
  layer.outputs.front().type = {type_attribute(layer, "dtype", DataType::float32), layer.integers("shape")};
  require(is_real(layer.outputs.front().type.data), "its dtype must be a kind of float");
}

std::vector<Tensor> draw_numbers(const Layer& layer) {
  const bool is_normal = layer.type == "RandomNormal";
  const double origin = layer.real(is_normal ? "mean" : "low", 0);
  const double width = is_normal ? layer.real("scale", 1) : layer.real("high", 1) - origin;
  std::mt19937_64 generator = generator_for(layer);
  std::normal_distribution normal;
  std::vector<double> values(layer.outputs.front().type.count());
  // Of 24 bits, so that float32 does not round one up to 1.
  for (double& value : values)
    value = origin + width * (is_normal ? normal(generator) : static_cast<double>(generator() >> 40) * 0x1p-24);
  return {tensor_from(layer.outputs.front().type, values)};
}

Term drawn_like(const Call& call, const std::string& type, DataType data) {
  Attributes attributes = call.attributes;
  attributes["shape"] = call[0].shape();
  attributes["dtype"] = graph::traits(data).onnx;
  return call.builder->add(type, {}, attributes, 1).front();
}

Terms lower_like(const Call& call) {
  return {drawn_like(call, call.type.substr(0, call.type.find("Like")), type_attribute(call, "dtype", call[0].data()))};
}

Terms lower_bernoulli(const Call& call) {
  const Term chance = call[0].precise();
  return {drawn_like(call, "RandomUniform", chance.data())
              .op("Less", {chance})
              .cast(type_attribute(call, "dtype", call[0].data()))};
}

void infer_classes(Layer& layer) {
  require(layer.shape(0).size() == 2 && layer.shape(0)[1] > 0, "its input is {}, and must be a batch of classes",
          text_of(layer.shape(0)));
  layer.outputs.front().type = {type_attribute(layer, "dtype", DataType::int32),
                                {layer.shape(0)[0], layer.integer("sample_size", 1)}};
}

std::vector<Tensor> draw_classes(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  const std::int64_t classes = layer.shape(0)[1];
  std::mt19937_64 generator = generator_for(layer);
  std::vector<double> logits = elements<double>(layer.known(0));
  Shape drawn;
  for (std::int64_t row = 0; row < type.shape[0]; ++row) {
    const std::span weights = std::span(logits).subspan(row * classes, classes);
    const double most = std::ranges::max(weights);
    for (double& weight : weights) weight = std::exp(weight - most);
    require(std::ranges::none_of(weights, [](double weight) { return std::isnan(weight); }),
            "its logits are not finite");
    std::discrete_distribution<std::int64_t> distribution(weights.begin(), weights.end());
    for (std::int64_t sample = 0; sample < type.shape[1]; ++sample) drawn.push_back(distribution(generator));
  }
  return {tensor_from(type, drawn)};
}

}  // namespace

void add_random(Definitions& all) {
  for (const auto& [type, own] :
       {std::pair<std::string, std::string>("RandomNormal", "mean scale"), {"RandomUniform", "high low"}}) {
    all.push_back({.type = type,
                   .attributes = own + " dtype seed shape",
                   .meaning = {infer_draws, draw_numbers},
                   .is_always_run = true});
    all.push_back(composed(type + "Like", own + " dtype seed", lower_like));
  }
  all.push_back(composed("Bernoulli", "dtype seed", lower_bernoulli));
  all.push_back({.type = "Multinomial",
                 .attributes = "dtype sample_size seed",
                 .meaning = {infer_classes, draw_classes},
                 .is_always_run = true});
}

}  // namespace kernlap::ops
