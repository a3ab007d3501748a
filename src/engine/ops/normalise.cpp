// Softmax, and the batch, instance and local response normalisations.
#include "engine/ops/built_in.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/lines.hpp"
#include "engine/ops/remap.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kLrnSource =
#include "lrn.cl.inc"
    ;

constexpr float kEpsilon = 1e-5F;
/// Of the data, scale, shift, mean, variance and epsilon.
constexpr Formula kBatchNorm = KERNLAP_FORMULA((x0 - x3) * (x1 / sqrt(x4 + x5)) + x2);

void infer_same(Layer& layer, std::size_t least_rank) {
  require_floats(layer);
  require(layer.shape(0).size() >= least_rank, "its input needs at least {} dimensions", least_rank);
  set_result(layer, layer.shape(0));
}

void require_one_for_each(const Layer& layer, std::size_t input, std::int64_t channels) {
  require(product(layer.shape(input)) == channels, "its input '{}' is {}, for {} channels", layer.input(input).name,
          text_of(layer.shape(input)), channels);
}

std::size_t softmax_axis(const Layer& layer) {
  return axis_in(layer.integer("axis", layer.opset < 13 ? 1 : -1), layer.shape(0).size());
}

void prepare_softmax(Step& step) {
  const Layer& layer = step.layer();
  const bool is_log = layer.type == "LogSoftmax";
  KernelCall call(step, is_log ? "log_softmax" : "softmax", {step.input(0), step.result()});
  const std::size_t axis = softmax_axis(layer);
  launch_lines(call, is_log ? "LOG_SOFTMAX" : "SOFTMAX", layer.shape(0), axis,
               layer.opset < 13 ? layer.shape(0).size() : axis + 1);
}

void infer_instance_norm(Layer& layer) {
  infer_same(layer, 2);
  for (const std::size_t input : {1, 2}) require_one_for_each(layer, input, layer.shape(0)[1]);
}

void prepare_instance_norm(Step& step) {
  const Shape& shape = step.layer().shape(0);
  KernelCall call(step, "instance_norm", {step.input(0), step.result()});
  call.parameter("float", "scale", step.input(1));
  call.parameter("float", "shift", step.input(2));
  call.define("EPSILON", literal(step.layer().real("epsilon", kEpsilon))).size("CHANNELS", shape[1]);
  launch_lines(call, "INSTANCE_NORM", shape, 2, shape.size());
}

void prepare_lrn(Step& step) {
  const Layer& layer = step.layer();
  require(layer.integer("size") > 0, "its size must be positive");
  KernelCall call(step, "lrn", {step.input(0), step.result()});
  call.define("ALPHA", literal(layer.real("alpha", 1e-4F))).define("BETA", literal(layer.real("beta", 0.75F)));
  call.define("BIAS", literal(layer.real("bias", 1))).size("WINDOW", layer.integer("size"));
  call.size("CHANNELS", layer.shape(0)[1]);
  call.launch_for_each(kLrnSource, product(layer.shape(0), 0, 2), product(layer.shape(0), 2));
}

/// Before opset 14, only the further outputs say so.
bool is_training(const Layer& layer) {
  return layer.integer("training_mode", 0) != 0 ||
         (layer.opset < 14 && layer.outputs.size() > 1 && layer.integer("is_test", 0) == 0);
}

void infer_batch_norm(Layer& layer) {
  infer_same(layer, 1);
  require(layer.inputs.size() == 5, "it takes 5 inputs, not {}", layer.inputs.size());
  const Shape& shape = layer.shape(0);
  Shape per_channel(shape.begin() + 1, shape.end());
  for (std::size_t axis = 1; axis < per_channel.size() && layer.integer("spatial", 1) != 0; ++axis)
    per_channel[axis] = 1;
  for (std::size_t output = 1; output < layer.outputs.size(); ++output) {
    require(!layer.outputs[output] || (is_training(layer) && output < 3), "its output {} is only for training", output);
    layer.outputs[output].type = layer.input(3).type;
  }
  for (const std::size_t input : {1, 2, 3, 4}) {
    require_one_for_each(layer, input, product(per_channel));
    layer.inputs[input].type.shape = per_channel;
  }
  layer.inputs.push_back(scalar_value(layer.real("epsilon", kEpsilon)));
}

/// With the batch's own statistics, which also move the running ones.
std::vector<Tensor> fold_training(Layer layer) {
  const auto data = layer.known(0).floats();
  const Shape per_channel = layer.shape(3);
  const std::vector<std::int32_t> channel = positions(expansion(per_channel, layer.shape(0)));
  std::array statistics{std::vector<double>(product(per_channel)), std::vector<double>(product(per_channel))};
  auto& [mean, variance] = statistics;
  const double share = static_cast<double>(mean.size()) / static_cast<double>(data.size());
  for (std::size_t at = 0; at < data.size(); ++at) mean[channel[at]] += share * data[at];
  for (std::size_t at = 0; at < data.size(); ++at)
    variance[channel[at]] += share * std::pow(data[at] - mean[channel[at]], 2);

  const double momentum = layer.real("momentum", 0.9F);
  std::vector<Tensor> results(1);
  for (const std::vector<double>& current : statistics) {
    const std::size_t output = results.size();
    std::vector<float> running;
    for (const float old : layer.known(2 + output).floats())
      running.push_back(static_cast<float>(old * momentum + current[running.size()] * (1 - momentum)));
    results.push_back(
        tensor_of(output < layer.outputs.size() ? layer.outputs[output].type.shape : per_channel, running));
    layer.inputs[2 + output].constant = Tensor::of_floats(per_channel, {current.begin(), current.end()});
  }
  results.front() = evaluate(layer, kBatchNorm);
  return results;
}

std::vector<Tensor> fold_batch_norm(const Layer& layer) {
  return is_training(layer) ? fold_training(layer) : std::vector{evaluate(layer, kBatchNorm)};
}

}  // namespace

void add_normalisations(Registry& registry) {
  const auto infer_softmax = [](Layer& layer) {
    infer_same(layer, 1);
    softmax_axis(layer);
  };
  for (const char* type : {"LogSoftmax", "Softmax"})
    add_operator(registry, type, {infer_softmax}, {.prepare = prepare_softmax});
  add_operator(registry, "InstanceNormalization", {infer_instance_norm}, {.prepare = prepare_instance_norm});
  add_operator(registry, "LRN", {[](Layer& layer) { infer_same(layer, 2); }}, {.prepare = prepare_lrn});

  Implementation batch_norm = elementwise(kBatchNorm.text);
  batch_norm.validate = [](const Layer& layer) { return is_training(layer) ? "it is in training mode" : ""; };
  add_operator(registry, "BatchNormalization", {infer_batch_norm, fold_batch_norm}, std::move(batch_norm));
}

}  // namespace kernlap::ops
