// RNN, GRU and LSTM: one matrix product for the inputs of all the steps, and one launch for the steps.
#include "base/text.hpp"
#include "engine/kernels/kernel_call.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kRecurrentSource =
#include "recurrent.cl.inc"
    ;

struct Activation {
  std::string_view name;
  std::optional<float> alpha = {};  ///< The default, if it takes one.
  std::optional<float> beta = {};
};
constexpr auto kActivations = std::to_array<Activation>({{"sigmoid"},
                                                         {"tanh"},
                                                         {"relu"},
                                                         {"affine", 1.0F, 0.0F},
                                                         {"leakyrelu", 0.01F},
                                                         {"thresholdedrelu", 1.0F},
                                                         {"scaledtanh", 1.0F, 1.0F},
                                                         {"hardsigmoid", 0.2F, 0.5F},
                                                         {"elu", 1.0F},
                                                         {"softsign"},
                                                         {"softplus"}});

/// Directions x 3 x (which, alpha, beta). Only those that take an alpha or beta use up one.
Tensor activation_table(const Call& call, std::int64_t directions, const std::vector<std::string>& defaults) {
  std::vector<std::string> names;
  for (std::int64_t direction = 0; direction < directions; ++direction)
    names.insert(names.end(), defaults.begin(), defaults.end());
  if (call.has("activations")) {
    const auto* given = std::get_if<std::vector<std::string>>(&call.attributes.find("activations")->second);
    require(given != nullptr && given->size() >= names.size(), "'activations' needs {} names", names.size());
    std::copy_n(given->begin(), names.size(), names.begin());
  }
  std::vector<float> alphas = call.reals("activation_alpha", std::vector<float>());
  std::vector<float> betas = call.reals("activation_beta", std::vector<float>());
  const auto take = [](std::vector<float>& from, std::optional<float> fallback) {
    if (!fallback || from.empty()) return fallback.value_or(0);
    const float value = from.front();
    from.erase(from.begin());
    return value;
  };
  std::vector<float> table(directions * 9);
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto* found = std::ranges::find(kActivations, lower_case(names[index]), &Activation::name);
    require(found != kActivations.end(), "the activation '{}' is unknown", names[index]);
    float* entry = &table[index / defaults.size() * 9 + index % defaults.size() * 3];
    entry[0] = static_cast<float>(found - kActivations.begin());
    entry[1] = take(alphas, found->alpha);
    entry[2] = take(betas, found->beta);
  }
  return Tensor::of_floats({directions, 3, 3}, table);
}

Terms lower_recurrent(const Call& call, std::int64_t gates, const std::vector<std::string>& activations) {
  const bool is_batch_first = call.flag("layout");
  const std::string direction = choice_of(call, "direction", {"forward", "reverse", "bidirectional"});
  require(call[0].rank() == 3 && call[2].rank() == 3, "its input and weights need 3 dimensions");
  const Term x = (is_batch_first ? call[0].move_axis(0, 1) : call[0]).precise();
  const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
  const std::int64_t hidden = call[2].size(2);
  const std::int64_t width = gates * hidden;
  const auto operand = [&](std::size_t index, const Shape& shape) {
    if (!call.optional(index)) return call.filled({x.data(), shape}, 0);
    const Term given = is_batch_first && (index == 5 || index == 6) ? call[index].move_axis(0, 1) : call[index];
    require(given.shape() == shape, "its input '{}' is {}, and should be {}", call[index].value().name,
            text_of(given.shape()), text_of(shape));
    return given.cast(x.data());
  };
  require(call.integer("hidden_size", hidden) == hidden, "'hidden_size' is not that of its weights, {}", hidden);
  require(call.has_input(1), "its weights are missing");
  const Term biases = operand(3, {directions, 2 * width});
  // GRU's reset gate may scale the last recurrent bias, so the kernel adds that one.
  const std::int64_t added = gates == 3 ? 2 * hidden : width;
  const Term bias = biases.slice(1, 0, width) + biases.slice(1, width, width + added).pad(1, 0, width - added);
  const Term weights = operand(1, {directions, width, x.size(2)}).reshape({directions * width, x.size(2)});
  const Term given =
      x.reshape({x.size(0) * x.size(1), x.size(2)}).op("Gemm", {weights, bias.reshape({-1})}, {{"transB", 1}});

  const Shape state{directions, x.size(1), hidden};
  const Term lengths = call.optional(4) ? call[4].cast(DataType::int32).reshape({x.size(1)})
                                        : call.filled({DataType::int32, {x.size(1)}}, static_cast<double>(x.size(0)));
  Terms results =
      given.ops(3, "kernlap.Recur",
                {operand(2, {directions, width, hidden}).move_axis(1, 2), operand(5, state), operand(6, state),
                 gates == 3 ? biases.slice(1, width, 2 * width) : operand(7, {directions, 3 * hidden}), lengths,
                 call.constant(activation_table(call, directions, activations))},
                {{"gates", gates},
                 {"steps", x.size(0)},
                 {"backward", direction == "reverse" ? 0 : 1},
                 {"clip", call.real("clip", std::numeric_limits<float>::infinity())},
                 {"resets_last", call.integer("linear_before_reset", 0)},
                 {"forgets_input", call.integer("input_forget", 0)}});
  for (Term& result : results) result = (is_batch_first ? result.move_axis(-2, 0) : result).cast(call[0].data());
  results.resize(gates == 4 ? 3 : 2);
  return results;
}

void infer_recur(Layer& layer) {
  layer.outputs[0].type = layer.outputs[1].type = layer.outputs[2].type = layer.input(2).type;
  Shape& all = layer.outputs[0].type.shape;
  all.insert(all.begin(), layer.integer("steps"));
}

double recur_operations(const Layer& layer) {
  return 2 * static_cast<double>(layer.outputs[0].type.count()) * static_cast<double>(layer.shape(1).back());
}

void prepare_recur(Step& step) {
  const Layer& layer = step.layer();
  const auto& [data, state] = layer.input(2).type;
  KernelCall call(step, "recur");
  for (std::size_t index = 0; const char* name : {"x", "r", "first_h", "first_c", "extra", "lengths", "activations"})
    call.input(name, input_array(step, index++));
  for (std::size_t index = 0; const char* name : {"y", "last_h", "last_c"})
    call.output(name, output_array(step, layer.outputs[index++]));
  call.output("work", scratch_array(step, data, product(state) * layer.integer("gates")));
  call.define("Number", number_type(data)).define("GATES", layer.integer("gates"));
  call.define("RESETS_LAST", layer.integer("resets_last") != 0)
      .define("FORGETS_INPUT", layer.integer("forgets_input") != 0);
  call.define("BAD_LENGTH", call.fault(layer, "the sequence length {} is out of range"))
      .scalar("CLIP", layer.real("clip"));
  for (const auto& [name, value] : {std::pair("STEPS", layer.integer("steps")),
                                    {"BACKWARD", layer.integer("backward")},
                                    {"DIRECTIONS", state[0]},
                                    {"BATCH", state[1]},
                                    {"HIDDEN", state[2]}}) {
    call.size(name, value);
  }
  call.launch(kRecurrentSource, state[0] * state[1], call.is_for_gpu() ? largest_group(step) : 1);
}

}  // namespace

void add_recurrent(Definitions& all) {
  const std::string common =
      "activation_alpha activation_beta activations clip direction hidden_size layout output_sequence";
  all.push_back(composed("RNN", common, [](const Call& call) { return lower_recurrent(call, 1, {"Tanh"}); }));
  all.push_back(composed("GRU", common + " linear_before_reset",
                         [](const Call& call) { return lower_recurrent(call, 3, {"Sigmoid", "Tanh"}); }));
  all.push_back(composed("LSTM", common + " input_forget",
                         [](const Call& call) { return lower_recurrent(call, 4, {"Sigmoid", "Tanh", "Tanh"}); }));
  all.push_back(
      {"kernlap.Recur", "", {.infer = infer_recur, .operations = recur_operations}, {.prepare = prepare_recur}});
}

}  // namespace kernlap::ops
