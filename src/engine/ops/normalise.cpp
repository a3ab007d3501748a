// Softmax, and the normalisations that have kernels.
#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/lines.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/elementwise.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kLrnSource =
#include "lrn.cl.inc"
    ;
constexpr std::string_view kNormaliseGpuSource =
#include "normalise_gpu.cl.inc"
    ;

constexpr float kEpsilon = 1e-5F;
/// Of the data, scale, shift, mean, variance and epsilon.
constexpr RealFormula kBatchNorm = KERNLAP_FORMULA((x0 - x3) * (x1 / sqrt(x4 + x5)) + x2);

void infer_same(Layer& layer, std::size_t least_rank) {
  for (const Value& input : layer.inputs)
    require(is_real(input.type.data), "its input '{}' is {}, and must be floats", input.name, name_of(input.type.data));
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
  KernelCall call(step, is_log ? "log_softmax" : "softmax");
  const std::size_t axis = softmax_axis(layer);
  launch_lines(call, is_log ? "LOG_SOFTMAX" : "SOFTMAX", input_array(step, 0), result_array(step), layer.shape(0), axis,
               layer.opset < 13 ? layer.shape(0).size() : axis + 1);
}

void infer_instance_norm(Layer& layer) {
  infer_same(layer, 2);
  for (const std::size_t input : {1, 2}) require_one_for_each(layer, input, layer.shape(0)[1]);
}

Terms lower_instance_norm(const Call& call) {
  const Term& x = call[0];
  const Term normal =
      x.op("kernlap.Normalise", {}, {{"axis", 2}, {"centres", 1}, {"epsilon", call.real("epsilon", kEpsilon)}});
  return {normal * call[1].reshape({-1}).along(1, x.rank()) + call[2].reshape({-1}).along(1, x.rank())};
}

/// To a mean square of 1 over the axes from "axis" on, after taking the mean away if it "centres".
void prepare_normalise(Step& step) {
  constexpr std::int64_t kLongestInRegisters = 8192;
  const Layer& layer = step.layer();
  const Shape& shape = layer.shape(0);
  const auto axis = static_cast<std::size_t>(layer.integer("axis"));
  KernelCall call(step, layer.integer("centres") != 0 ? "normalise" : "rms_normalise");
  call.define("CENTRES", layer.integer("centres")).scalar("EPSILON", layer.real("epsilon"));
  const std::int64_t length = product(shape, axis);
  const bool fits_registers = call.is_for_gpu() && axis > 0 && axis + 1 == shape.size() && length % Rows::kRun == 0 &&
                              length <= kLongestInRegisters && layer.input(0).type.data != DataType::float64 &&
                              largest_group(step) >= 128 &&
                              call.step().as_first_planned("length", {length}).front() == length;
  add_epilogue(call, layer.detail.fused, layer.outputs.front(), {axis, length, fits_registers});
  if (!fits_registers)
    return launch_lines(call, "NORMALISE", input_array(step, 0), result_array(step), shape, axis, shape.size());

  const std::int64_t runs = divide_up(length / Rows::kRun, length > 2048 ? 128 : 64);
  const std::int64_t lanes = round_up(divide_up(length / Rows::kRun, runs), 4);
  const std::int64_t rows = std::max<std::int64_t>(96 / lanes, 1);
  call.input("x", input_array(step, 0)).output("y", result_array(step));
  call.define("LENGTH", length).define("RUNS", runs).define("LANES", lanes).size("ROWS", product(shape, 0, axis));
  call.launch(kNormaliseGpuSource, divide_up(product(shape, 0, axis), rows), rows * lanes);
}

void prepare_lrn(Step& step) {
  const Layer& layer = step.layer();
  require(layer.integer("size") > 0, "its size must be positive");
  KernelCall call(step, "lrn");
  call.input("x", input_array(step, 0))
      .output("y", result_array(step))
      .define("Number", number_type(layer.input(0).type.data));
  call.scalar("ALPHA", layer.real("alpha", 1e-4F));
  call.scalar("BETA", layer.real("beta", 0.75F));
  call.scalar("BIAS", layer.real("bias", 1));
  call.size("WINDOW", layer.integer("size"));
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

/// In training, it uses the batch's own statistics, which also move the running ones.
Terms lower_batch_norm(const Call& call) {
  if (!is_training(call)) return {};
  Shape axes = first_axes(call.flag("spatial", true) ? call[0].rank() : 1);
  std::erase(axes, 1);
  const Term x = call[0].precise();
  const Term mean = x.reduce("ReduceMean", axes);
  const Term deviation = x - mean;
  const Term variance = (deviation * deviation).reduce("ReduceMean", axes);
  Terms results{call[0].op("BatchNormalization", {call[1], call[2], mean, variance},
                           {{"epsilon", call.real("epsilon", kEpsilon)}, {"spatial", call.integer("spatial", 1)}})};
  const double momentum = call.real("momentum", 0.9F);
  for (const auto& [old, current] : {std::pair(call[3], mean), {call[4], variance}})
    results.push_back(
        (old.cast(x.data()) * x.like(momentum) + current.reshape(old.shape()) * x.like(1 - momentum)).cast(old.data()));
  return results;
}

}  // namespace

void add_normalisations(Definitions& all) {
  const auto infer_softmax = [](Layer& layer) {
    infer_same(layer, 1);
    softmax_axis(layer);
  };
  for (const char* type : {"LogSoftmax", "Softmax"})
    all.push_back({type, "axis", {infer_softmax}, {.prepare = prepare_softmax}});
  all.push_back({"InstanceNormalization", "epsilon", {infer_instance_norm}, {}, lower_instance_norm});
  all.push_back(
      {"LRN", "alpha beta bias size", {[](Layer& layer) { infer_same(layer, 2); }}, {.prepare = prepare_lrn}});
  all.push_back({"kernlap.Normalise",
                 "",
                 {[](Layer& layer) { infer_same(layer, 0); }},
                 {.prepare = prepare_normalise, .detail = {.takes_fused = true}}});

  const auto fold_batch_norm = [](const Layer& layer) {
    require(!is_training(layer), "it is in training mode");
    return std::vector{evaluate(layer, kBatchNorm)};
  };
  Implementation batch_norm = formula_kernels([](const Layer&) { return kBatchNorm.text; });
  batch_norm.validate = [](const Layer& layer) { return is_training(layer) ? "it is in training mode" : ""; };
  all.push_back({"BatchNormalization",
                 "epsilon is_test momentum spatial training_mode",
                 {infer_batch_norm, fold_batch_norm},
                 batch_norm,
                 lower_batch_norm});
}

}  // namespace kernlap::ops
