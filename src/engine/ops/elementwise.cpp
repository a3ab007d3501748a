// Operators that work on each element by itself, after broadcasting.
#include "engine/ops/elementwise.hpp"

#include "engine/ops/built_in.hpp"
#include "engine/ops/cast.hpp"
#include "engine/ops/epilogue.hpp"
#include "engine/ops/remap.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kMapSource =
#include "map.cl.inc"
    ;

using Integers = std::array<std::int64_t, 6>;
using Unsigned = std::uint64_t;  // Overflow wraps around, as on any device.
constexpr std::size_t kAnyNumber = 0;

struct Rule {
  const char* type;
  std::size_t inputs;  ///< With kAnyNumber, the formula combines two at a time.
  Formula formula;
  std::int64_t (*on_integers)(const Integers&) = nullptr;
  std::vector<std::pair<const char*, float>> attributes = {};  ///< With their defaults. They follow the inputs.
};

#define ON_INTEGERS(...) [](const Integers& x) { return static_cast<std::int64_t>(__VA_ARGS__); }

std::int64_t integer_quotient(const Integers& x) {
  require(x[1] != 0, "it divides an integer by zero");
  return x[1] == -1 ? static_cast<std::int64_t>(-Unsigned(x[0])) : x[0] / x[1];
}

std::int64_t integer_power(const Integers& x) {
  if (x[1] < 0 && x[0] != 1 && x[0] != -1) return 0;
  Unsigned result = 1;
  for (Unsigned base = x[0], exponent = x[1]; exponent != 0; exponent /= 2, base *= base)
    result *= exponent % 2 != 0 ? base : 1;
  return static_cast<std::int64_t>(result);
}

// 1 + tanh(u) is 2 / (1 + exp(-2u)). A driver's tanh may stop short of -1, and a large input would magnify that.
constexpr Formula kTanhGelu = KERNLAP_FORMULA(x0 / (1 + exp(-1.5957691216f * (x0 + 0.044715f * x0 * x0 * x0))));

std::vector<Rule> rules() {
  return {
      {"Abs", 1, KERNLAP_FORMULA(fabs(x0)), ON_INTEGERS(x[0] < 0 ? -Unsigned(x[0]) : x[0])},
      {"Add", 2, KERNLAP_FORMULA(x0 + x1), ON_INTEGERS(Unsigned(x[0]) + x[1])},
      {"Clip", 3, KERNLAP_FORMULA(smaller(larger(x0, x1), x2)), ON_INTEGERS(std::min(std::max(x[0], x[1]), x[2]))},
      {"Div", 2, KERNLAP_FORMULA(x0 / x1), integer_quotient},
      {"Elu", 1, KERNLAP_FORMULA(x0 < 0 ? x1 * expm1(x0) : x0), nullptr, {{"alpha", 1.0f}}},
      {"Erf", 1, KERNLAP_FORMULA(erf(x0))},
      {"Exp", 1, KERNLAP_FORMULA(exp(x0))},
      {"Gelu", 1, KERNLAP_FORMULA(0.5f * x0 * (1 + erf(x0 * 0.7071067812f)))},
      {"HardSigmoid",
       1,
       KERNLAP_FORMULA(smaller(larger(x1 * x0 + x2, 0), 1)),
       nullptr,
       {{"alpha", 0.2f}, {"beta", 0.5f}}},
      {"HardSwish", 1, KERNLAP_FORMULA(x0 * smaller(larger(x0 * (1.0f / 6) + 0.5f, 0), 1))},
      {"LeakyRelu", 1, KERNLAP_FORMULA(x0 < 0 ? x1 * x0 : x0), nullptr, {{"alpha", 0.01f}}},
      {"Log", 1, KERNLAP_FORMULA(log(x0))},
      {"Max", kAnyNumber, KERNLAP_FORMULA(larger(x0, x1)), ON_INTEGERS(std::max(x[0], x[1]))},
      {"Min", kAnyNumber, KERNLAP_FORMULA(smaller(x0, x1)), ON_INTEGERS(std::min(x[0], x[1]))},
      {"Mul", 2, KERNLAP_FORMULA(x0 * x1), ON_INTEGERS(Unsigned(x[0]) * x[1])},
      {"Neg", 1, KERNLAP_FORMULA(-x0), ON_INTEGERS(-Unsigned(x[0]))},
      {"Pow", 2,
       KERNLAP_FORMULA(x1 == 2   ? x0 * x0
                       : x1 == 3 ? x0 * x0 * x0
                                 : pow(x0, x1)),
       integer_power},
      {"PRelu", 2, KERNLAP_FORMULA(x0 < 0 ? x1 * x0 : x0), ON_INTEGERS(x[0] < 0 ? Unsigned(x[0]) * x[1] : x[0])},
      {"Relu", 1, KERNLAP_FORMULA(x0 < 0 ? 0 : x0), ON_INTEGERS(x[0] < 0 ? 0 : x[0])},
      {"Sigmoid", 1, KERNLAP_FORMULA(1 / (1 + exp(-x0)))},
      {"Softplus", 1, KERNLAP_FORMULA(larger(x0, 0) + log1p(exp(-fabs(x0))))},
      {"Sqrt", 1, KERNLAP_FORMULA(sqrt(x0))},
      {"Sub", 2, KERNLAP_FORMULA(x0 - x1), ON_INTEGERS(Unsigned(x[0]) - x[1])},
      {"Sum", kAnyNumber, KERNLAP_FORMULA(x0 + x1), ON_INTEGERS(Unsigned(x[0]) + x[1])},
      {"Tanh", 1, KERNLAP_FORMULA(tanh(x0))},
  };
}

const Formula& formula_for(const Layer& layer, const Rule& rule) {
  if (layer.type != "Gelu") return rule.formula;
  const std::string approximation = layer.text("approximate", "none");
  require(approximation == "none" || approximation == "tanh", "the approximation '{}' is unknown", approximation);
  return approximation == "tanh" ? kTanhGelu : rule.formula;
}

void add_missing_bounds(Layer& clip) {
  using Limits = std::numeric_limits<std::int64_t>;
  constexpr float kMost = std::numeric_limits<float>::max();
  const bool is_float = clip.input(0).type.data == DataType::float32;
  clip.inputs.resize(std::max<std::size_t>(clip.inputs.size(), 3));
  for (const std::size_t index : {1, 2}) {
    if (clip.has_input(index)) continue;
    const Tensor integer = Tensor::of_integers({}, {index == 1 ? Limits::min() : Limits::max()});
    clip.inputs[index] = is_float ? scalar_value(index == 1 ? clip.real("min", -kMost) : clip.real("max", kMost))
                                  : Value{"", integer.type(), integer};
  }
}

/// Before opset 7, a second operand lines up with a given axis, and PRelu's with the channels.
void align_as_in_opset_6(Layer& layer) {
  const std::size_t rank = layer.shape(0).size();
  const bool is_slope = layer.type == "PRelu" && rank > 1 && layer.shape(1).size() == 1;
  if (!is_slope && !layer.has("axis")) return;
  Shape& shape = layer.inputs[1].type.shape;
  shape.resize(std::max(shape.size(), rank - axis_in(layer.integer("axis", 1), rank)), 1);
}

void infer_elementwise(Layer& layer, const Rule& rule) {
  if (layer.type == "Clip") add_missing_bounds(layer);
  require(rule.inputs == kAnyNumber || layer.inputs.size() == rule.inputs, "it takes {} inputs, not {}", rule.inputs,
          layer.inputs.size());
  if (layer.opset < 7 && rule.inputs == 2) align_as_in_opset_6(layer);
  if (rule.on_integers == nullptr) require_floats(layer);
  if (layer.type == "Pow" && layer.input(0).type.data == DataType::float32 && layer.input(1).constant) {
    Value& exponent = layer.inputs[1];
    exponent.constant = cast(*exponent.constant, DataType::float32);
    exponent.type.data = DataType::float32;
  }
  Shape shape;
  for (std::size_t index = 0; index < layer.inputs.size(); ++index) {
    require(layer.type == "Pow" || layer.input(index).type.data == layer.input(0).type.data,
            "its inputs mix float32 and int64");
    shape = broadcast(shape, layer.shape(index));
  }
  set_result(layer, shape);
  for (const auto& [name, fallback] : rule.attributes) layer.inputs.push_back(scalar_value(layer.real(name, fallback)));
  formula_for(layer, rule);
}

template <class Element>
Tensor combine(const std::vector<Tensor>& operands, const Shape& shape,
               Element (*function)(const std::array<Element, 6>&)) {
  std::vector<Tensor> expanded;
  expanded.reserve(operands.size());
  for (const Tensor& operand : operands) expanded.push_back(apply(expansion(operand.shape(), shape), operand));
  std::vector<Element> result(product(shape));
  std::array<Element, 6> values{};
  for (std::size_t at = 0; at < result.size(); ++at) {
    for (std::size_t index = 0; index < expanded.size(); ++index)
      values[index] = reinterpret_cast<const Element*>(expanded[index].bytes().data())[at];
    result[at] = function(values);
  }
  return tensor_of(shape, std::move(result));
}

std::vector<Tensor> known_inputs(const Layer& layer) {
  std::vector<Tensor> inputs;
  while (inputs.size() < layer.inputs.size()) inputs.push_back(layer.known(inputs.size()));
  return inputs;
}

/// In long double, which holds every int64.
Tensor power_of_integers(const Tensor& bases, const Tensor& exponents, const Shape& shape) {
  const std::vector<std::int32_t> base_at = positions(expansion(bases.shape(), shape));
  std::vector<std::int64_t> result;
  for (const std::int32_t at : positions(expansion(exponents.shape(), shape))) {
    const long double power =
        std::pow(static_cast<long double>(bases.integers()[base_at[result.size()]]), exponents.floats()[at]);
    result.push_back(std::fabs(power) < 0x1p63L ? static_cast<std::int64_t>(power) : INT64_MIN);
  }
  return tensor_of(shape, std::move(result));
}

Tensor fold_elementwise(const Layer& layer, const Rule& rule) {
  const auto& [data, shape] = layer.outputs.front().type;
  const auto apply_rule = [&, &shape = shape](const std::vector<Tensor>& operands) {
    return operands.front().type().data == DataType::float32
               ? combine(operands, shape, formula_for(layer, rule).evaluate)
               : combine(operands, shape, rule.on_integers);
  };
  const std::vector<Tensor> inputs = known_inputs(layer);
  if (inputs.front().type().data != inputs.back().type().data) {
    return data == DataType::float32 ? apply_rule({inputs[0], cast(inputs[1], data)})
                                     : power_of_integers(inputs[0], inputs[1], shape);
  }
  if (rule.inputs != kAnyNumber) return apply_rule(inputs);
  Tensor result = inputs.front();
  for (const Tensor& next : std::span(inputs).subspan(1)) result = apply_rule({result, next});
  return result;
}

std::string formula_text(const Layer& layer, const Rule& rule) {
  if (rule.inputs != kAnyNumber) return formula_for(layer, rule).text;
  std::string text = "x0";
  for (std::size_t index = 1; index < layer.inputs.size(); ++index) {
    std::string next = rule.formula.text;
    next.replace(next.find("x1"), 2, fmt::format("x{}", index));
    text = next.replace(next.find("x0"), 2, text);
  }
  return text;
}

void prepare_map(Step& step) {
  std::vector<Layer> chain = step.layer().detail.fused;
  chain.insert(chain.begin(), step.layer());
  const std::int64_t columns = uniform_columns(chain);
  KernelCall call(step, "elementwise", {step.result()});
  add_epilogue(call, chain, "", columns);
  call.launch_for_each(kMapSource, product(step.layer().result().type.shape) / columns, columns);
}

std::string validate_map(const Layer& layer) {
  constexpr std::size_t kMostInputs = 48;
  if (layer.inputs.size() > kMostInputs) return fmt::format("it has over {} inputs", kMostInputs);
  const auto is_integer = [](const Value& input) { return input.type.data != DataType::float32; };
  return std::ranges::any_of(layer.inputs, is_integer) ? "an input is int64" : "";
}

}  // namespace

Tensor evaluate(const Layer& layer, const Formula& formula) {
  return combine(known_inputs(layer), layer.outputs.front().type.shape, formula.evaluate);
}

void add_elementwise(Registry& registry) {
  for (const Rule& rule : rules()) {
    Implementation kernels = elementwise("");
    kernels.formula = [rule](const Layer& layer) { return formula_text(layer, rule); };
    add_operator(registry, rule.type,
                 {.infer = [rule](Layer& layer) { infer_elementwise(layer, rule); },
                  .fold = [rule](const Layer& layer) { return std::vector{fold_elementwise(layer, rule)}; }},
                 std::move(kernels));
  }
}

}  // namespace kernlap::ops

kernlap::Implementation kernlap::elementwise(std::string formula) {
  return {.validate = ops::validate_map,
          .prepare = ops::prepare_map,
          .formula = [text = std::move(formula)](const Layer&) { return text; },
          .detail = {.takes_fused = true}};
}
