// The table of elementwise operators.
#include "engine/ops/elementwise.hpp"

#include "engine/graph/layer.hpp"
#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::size_t kAnyNumber = 0;

/// Where an operator's data type comes from.
enum class Typing : std::uint8_t {
  same,       ///< All its inputs have it.
  compared,   ///< It is bool, and the inputs have one type.
  first,      ///< The others may differ.
  selected,   ///< The first input chooses between the others.
  attribute,  ///< "to".
};

struct Rule {
  const char* type;
  std::size_t inputs;  ///< With kAnyNumber, the formula combines two at a time.
  RealFormula on_reals;
  WholeFormula on_integers = {};
  Typing typing = Typing::same;
  std::vector<std::pair<const char*, float>> attributes = {};  ///< With their defaults. They follow the inputs.
  const char* other_attributes = "";
  /// For a variant, which comes before the rule that takes the rest.
  bool (*applies)(const Layer&) = nullptr;
};

bool is_raised_to(const Layer& layer, double exponent) {
  const std::optional<Tensor>& given = layer.input(1).constant;
  return given && given->shape().size() <= 1 && given->type().count() == 1 &&
         elements<double>(*given).front() == exponent;
}

#define F KERNLAP_FORMULA
#define BOTH(...) F(__VA_ARGS__), F(__VA_ARGS__)
#define WHEN(...) [](const Layer& layer) { return __VA_ARGS__; }

// Integers overflow as ulong, which wraps.
// clang-format off
std::vector<Rule> elementwise_rules() {
  using enum Typing;
  constexpr const char* kOld = "axis broadcast";
  return {
      {"Abs", 1, F(fabs(x0)), F(abs(x0))},
      {"Acos", 1, F(acos(x0))},
      {"Acosh", 1, F(acosh(x0))},
      {"Add", 2, F(x0 + x1), F((ulong)x0 + x1), same, {}, kOld},
      {"And", 2, {}, F(x0 && x1), compared, {}, kOld},
      {"Asin", 1, F(asin(x0))},
      {"Asinh", 1, F(asinh(x0))},
      {"Atan", 1, F(atan(x0))},
      {"Atanh", 1, F(atanh(x0))},
      {"BitShift", 2, {}, F((ulong)x1 < 64 ? (ulong)x0 << x1 : 0), same, {}, "direction",
       WHEN(choice_of(layer, "direction", {"LEFT", "RIGHT"}) == "LEFT")},
      {"BitShift", 2, {}, F((ulong)x1 < 64 ? x0 >> x1 : 0)},
      {"BitwiseAnd", 2, {}, F(x0 & x1)},
      {"BitwiseNot", 1, {}, F(~x0)},
      {"BitwiseOr", 2, {}, F(x0 | x1)},
      {"BitwiseXor", 2, {}, F(x0 ^ x1)},
      {"Ceil", 1, F(ceil(x0))},
      {"Celu", 1, F(x0 < 0 ? x1 * expm1(x0 / x1) : x0), {}, same, {{"alpha", 1.0f}}},
      {"Clip", 3, BOTH(smaller(larger(x0, x1), x2)), same, {}, "max min"},
      {"Cos", 1, F(cos(x0))},
      {"Cosh", 1, F(cosh(x0))},
      {"Div", 2, F(x0 / x1),
       F(x1 == 0 ? (ulong)fail("it divides an integer by zero") : x1 < 0 && x1 + 1 == 0 ? -(ulong)x0 : (ulong)(x0 / x1)),
       same, {}, kOld},
      {"Elu", 1, F(x0 < 0 ? x1 * expm1(x0) : x0), {}, same, {{"alpha", 1.0f}}},
      {"Equal", 2, BOTH(x0 == x1), compared, {}, kOld},
      {"Erf", 1, F(erf(x0))},
      {"Exp", 1, F(exp(x0))},
      {"Floor", 1, F(floor(x0))},
      // 1 + tanh(u) is 2 / (1 + exp(-2u)). A driver's tanh may stop short of -1, and a large input would magnify that.
      {"Gelu", 1, F(x0 / (1 + exp((Real)-1.5957691216057308 * (x0 + (Real)0.044715 * x0 * x0 * x0)))), {}, same, {},
       "approximate", WHEN(choice_of(layer, "approximate", {"none", "tanh"}) == "tanh")},
      {"Gelu", 1, F(0.5f * x0 * (1 + erf(x0 * (Real)0.7071067811865476)))},
      {"Greater", 2, BOTH(x0 > x1), compared, {}, kOld},
      {"GreaterOrEqual", 2, BOTH(x0 >= x1), compared},
      {"HardSigmoid", 1, F(smaller(larger(x1 * x0 + x2, 0), 1)), {}, same, {{"alpha", 0.2f}, {"beta", 0.5f}}},
      {"HardSwish", 1, F(x0 * smaller(larger(x0 * ((Real)1 / 6) + 0.5f, 0), 1))},
      {"IsInf", 1, F(isinf(x0) && (x0 < 0 ? x1 : x2) != 0), {}, compared,
       {{"detect_negative", 1.0f}, {"detect_positive", 1.0f}}},
      {"IsNaN", 1, F(x0 != x0), {}, compared},
      {"LeakyRelu", 1, F(x0 < 0 ? x1 * x0 : x0), {}, same, {{"alpha", 0.01f}}},
      {"Less", 2, BOTH(x0 < x1), compared, {}, kOld},
      {"LessOrEqual", 2, BOTH(x0 <= x1), compared},
      {"Log", 1, F(log(x0))},
      {"Max", kAnyNumber, BOTH(larger(x0, x1))},
      {"Min", kAnyNumber, BOTH(smaller(x0, x1))},
      {"Mish", 1, F(x0 * tanh(larger(x0, 0) + log1p(exp(-fabs(x0)))))},
      {"Mod", 2, F(fmod(x0, x1)),
       F(x1 == 0 ? fail("it divides an integer by zero") : x1 < 0 && x1 + 1 == 0 ? 0 : x0 % x1), same, {}, "fmod",
       WHEN(layer.integer("fmod", 0) != 0)},
      {"Mod", 2, F(fmod(x0, x1) + (fmod(x0, x1) != 0 && (x0 < 0) != (x1 < 0) ? x1 : 0)),
       F(x1 == 0 ? fail("it divides an integer by zero") : x1 < 0 && x1 + 1 == 0 ? 0 :
         x0 % x1 + (x0 % x1 != 0 && (x0 < 0) != (x1 < 0) ? x1 : 0))},
      {"Mul", 2, F(x0 * x1), F((ulong)x0 * x1), same, {}, kOld},
      {"Neg", 1, F(-x0), F(-(ulong)x0)},
      {"Not", 1, {}, F(!x0), compared},
      {"Or", 2, {}, F(x0 || x1), compared, {}, kOld},
      {"PRelu", 2, F(x0 < 0 ? x1 * x0 : x0), F(x0 < 0 ? (ulong)x0 * x1 : (ulong)x0)},
      {"Pow", 2, F(x0 * x0), F((ulong)x0 * x0), first, {}, kOld, WHEN(is_raised_to(layer, 2))},
      {"Pow", 2, F(x0 * x0 * x0), F((ulong)x0 * x0 * x0), first, {}, "", WHEN(is_raised_to(layer, 3))},
      {"Pow", 2, F(pow(x0, x1)), F(whole_power(x0, x1)), first},
      {"Reciprocal", 1, F(1 / x0)},
      {"Relu", 1, BOTH(x0 < 0 ? 0 : x0)},
      {"Round", 1, F(rint(x0))},
      {"Selu", 1, F(x2 * (x0 > 0 ? x0 : x1 * expm1(x0))), {}, same, {{"alpha", 1.67326319f}, {"gamma", 1.05070102f}}},
      {"Shrink", 1, F(x0 < -x2 ? x0 + x1 : x0 > x2 ? x0 - x1 : 0), {}, same, {{"bias", 0.0f}, {"lambd", 0.5f}}},
      {"Sigmoid", 1, F(1 / (1 + exp(-x0)))},
      {"Sign", 1, BOTH(x0 > 0 ? (Real)1 : x0 < 0 ? (Real)-1 : x0)},
      {"Sin", 1, F(sin(x0))},
      {"Sinh", 1, F(sinh(x0))},
      {"Softplus", 1, F(larger(x0, 0) + log1p(exp(-fabs(x0))))},
      {"Softsign", 1, F(x0 / (1 + fabs(x0)))},
      {"Sqrt", 1, F(sqrt(x0))},
      {"Sub", 2, F(x0 - x1), F((ulong)x0 - x1), same, {}, kOld},
      {"Sum", kAnyNumber, F(x0 + x1), F((ulong)x0 + x1)},
      {"Swish", 1, F(x0 / (1 + exp(-x1 * x0))), {}, same, {{"alpha", 1.0f}}},
      {"Tan", 1, F(tan(x0))},
      {"Tanh", 1, F(tanh(x0))},
      {"ThresholdedRelu", 1, F(x0 > x1 ? x0 : 0), {}, same, {{"alpha", 1.0f}}},
      {"Where", 3, BOTH(x0 != 0 ? x1 : x2), selected},
      {"Xor", 2, {}, F(x0 != x1), compared, {}, kOld},

      // Of an index and the size of its axis.
      {"kernlap.Index", 2, {},
       F(x0 + x1 < 0 || x0 >= x1 ? fail("the index {} is out of range") : x0 < 0 ? x0 + x1 : x0)},
      // Of an integer, and the lowest and highest that its own type holds.
      {"kernlap.Narrow", 3, {},
       F(x0 < x1 || x0 > x2 ? fail("the value {} is outside the type of its input") : x0), attribute},
      // Of a value, a scale, a zero, and the lowest and highest results.
      {"kernlap.Quantise", 5, F(smaller(larger(rint(x0 / x1) + x2, x3), x4)), {}, attribute},
      {"kernlap.Dequantise", 3, F((x0 - x2) * x1), {}, attribute},
  };
}
// clang-format on

#undef F
#undef BOTH
#undef WHEN

using Variants = std::vector<Rule>;

const Rule& variant_for(const Layer& layer, const Variants& variants) {
  return *std::ranges::find_if(variants,
                               [&](const Rule& rule) { return rule.applies == nullptr || rule.applies(layer); });
}

void add_missing_bounds(Layer& clip) {
  const DataType data = clip.input(0).type.data;
  clip.inputs.resize(std::max<std::size_t>(clip.inputs.size(), 3));
  for (const std::size_t index : {1, 2}) {
    if (clip.has_input(index)) continue;
    const graph::DataTraits& element = graph::traits(data);
    const char* attribute = index == 1 ? "min" : "max";
    const double most = data == DataType::float64    ? std::numeric_limits<double>::max()
                        : data == DataType::float16  ? 65504
                        : data == DataType::bfloat16 ? 0x1.fep127
                                                     : std::numeric_limits<float>::max();
    clip.inputs[index] =
        constant_value(is_real(data) ? tensor_from({data}, std::vector{clip.has(attribute) ? clip.real(attribute)
                                                                       : index == 1        ? -most
                                                                                           : most})
                                     : tensor_from({data}, Shape{index == 1 ? element.lowest() : element.highest()}));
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

DataType result_type(const Layer& layer, Typing typing) {
  if (typing == Typing::attribute) return type_attribute(layer, "to");
  if (typing == Typing::first) return layer.input(0).type.data;
  if (typing == Typing::selected) require_integers(layer.input(0));
  if (layer.has(graph::kHalvedAttribute)) return typing == Typing::compared ? DataType::boolean : DataType::float16;
  const DataType common = common_type(std::span(layer.inputs).subspan(typing == Typing::selected ? 1 : 0));
  return typing == Typing::compared ? DataType::boolean : common;
}

void infer_elementwise(Layer& layer, const Variants& variants) {
  if (layer.type == "Clip") add_missing_bounds(layer);
  const std::size_t wanted = variants.front().inputs;
  require(wanted == kAnyNumber || layer.inputs.size() == wanted, "it takes {} inputs, not {}", wanted,
          layer.inputs.size());
  if (layer.opset < 7 && wanted == 2) align_as_in_opset_6(layer);
  if (layer.type == "Pow" && is_real(layer.input(0).type.data) && layer.input(1).constant &&
      !is_real(layer.input(1).type.data))
    layer.inputs[1] = constant_value(layer.known(1).converted(layer.input(0).type.data));
  const Rule& rule = variant_for(layer, variants);
  Shape shape = layer.shape(0);
  for (std::size_t index = 1; index < layer.inputs.size(); ++index) shape = broadcast(shape, layer.shape(index));
  layer.outputs.front().type = {result_type(layer, rule.typing), shape};
  for (const auto& [name, fallback] : rule.attributes) layer.inputs.push_back(scalar_value(layer.real(name, fallback)));
  if (is_real(working_type(layer)) ? rule.on_reals.text == nullptr : rule.on_integers.text == nullptr)
    throw Error(fmt::format("its input '{}' is {}, which it does not take", layer.input(0).name,
                            name_of(layer.input(0).type.data)));
}

bool raises_integers_to_reals(const Layer& layer) {
  return layer.type == "Pow" && !is_real(layer.input(0).type.data) && is_real(layer.input(1).type.data);
}

/// In long double, which holds every int64.
Tensor power_of_integers(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  const auto expanded = [&](std::size_t input) {
    return apply(expansion(layer.shape(input), type.shape), layer.known(input));
  };
  Shape result = elements<std::int64_t>(expanded(0));
  std::ranges::transform(result, elements<double>(expanded(1)), result.begin(), [](std::int64_t base, double exponent) {
    const long double power = std::pow(static_cast<long double>(base), exponent);
    return std::fabs(power) < 0x1p63L ? static_cast<std::int64_t>(power) : INT64_MIN;
  });
  return tensor_from(type, result);
}

Tensor fold_elementwise(const Layer& layer, const Rule& rule) {
  if (raises_integers_to_reals(layer)) return power_of_integers(layer);
  if (rule.inputs != kAnyNumber) return evaluate(layer, rule.on_reals, rule.on_integers);
  Layer pair{.inputs = {layer.input(0)}, .outputs = layer.outputs};
  for (const Value& next : std::span(layer.inputs).subspan(1)) {
    pair.inputs.push_back(next);
    pair.inputs = {constant_value(evaluate(pair, rule.on_reals, rule.on_integers))};
  }
  return pair.known(0);
}

Terms two_at_a_time(const Call& call) {
  if (call.terms.size() == 2) return {};
  Term result = call[0];
  for (const Term& next : std::span(call.terms).subspan(1)) result = result.op(call.type, {next});
  return {result};
}

Definition definition_from(const Variants& variants) {
  const Rule& first = variants.front();
  Definition definition{first.type, first.other_attributes};
  for (const auto& [name, fallback] : first.attributes) definition.attributes += fmt::format(" {}", name);
  definition.meaning.infer = [variants](Layer& layer) { infer_elementwise(layer, variants); };
  definition.meaning.fold = [variants](const Layer& layer) {
    return std::vector{fold_elementwise(layer, variant_for(layer, variants))};
  };
  definition.kernels = formula_kernels([variants](const Layer& layer) {
    const Rule& rule = variant_for(layer, variants);
    return is_real(working_type(layer)) ? rule.on_reals.text : rule.on_integers.text;
  });
  definition.kernels.validate = [](const Layer& layer) {
    if (layer.inputs.size() != 2 && (layer.type == "Max" || layer.type == "Min" || layer.type == "Sum"))
      return "it takes two inputs";
    return raises_integers_to_reals(layer) ? "a device's powers are not exact" : "";
  };
  if (first.inputs == kAnyNumber) definition.lower = two_at_a_time;
  return definition;
}

}  // namespace

void add_elementwise(Definitions& all) {
  Variants variants;
  for (const Rule& rule : elementwise_rules()) {
    variants.push_back(rule);
    if (rule.applies == nullptr) all.push_back(definition_from(std::exchange(variants, {})));
  }
}

}  // namespace kernlap::ops
