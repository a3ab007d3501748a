// Runs elementwise formulas, on a device and on the host.
#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/elementwise.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kMapSource =
#include "map.cl.inc"
    ;

template <class Number>
Tensor combine(const Layer& layer, Number (*function)(const std::array<Number, 6>&)) {
  const TensorType& type = layer.outputs.front().type;
  std::vector<std::vector<Number>> operands;
  for (const Value& input : layer.inputs) {
    const Tensor& tensor = layer.known(operands.size());
    const bool is_ready = input.type.count() == 1 || input.type.count() == type.count();
    operands.push_back(elements<Number>(is_ready ? tensor : apply(expansion(tensor.shape(), type.shape), tensor)));
  }
  std::vector<Number> result(type.count());
  std::array<Number, 6> values{};
  try {
    for (std::size_t at = 0; at < result.size(); ++at) {
      for (std::size_t index = 0; index < operands.size(); ++index)
        values[index] = operands[index][operands[index].size() > 1 ? at : 0];
      result[at] = function(values);
    }
  } catch (const formulas::Failure& failure) {
    throw Error(fmt::format(fmt::runtime(failure.what()), values[0]));
  }
  return tensor_from(type, result);
}

void prepare_map(Step& step) {
  std::vector<Layer> chain = step.layer().detail.fused;
  chain.insert(chain.begin(), step.layer());
  KernelCall call(step, "elementwise");
  Rows rows = uniform_rows(chain, call.step().variation());
  // One float16 for each work-item is too little to keep a GPU's memory busy.
  const TensorType& type = step.layer().result().type;
  rows.in_runs = call.is_for_gpu() && call.step().variation() != Variation::any && type.data == DataType::float16 &&
                 type.shape.size() > 1 && type.shape.back() % Rows::kRun == 0 && rows.columns % Rows::kRun == 0;
  add_epilogue(call.output("y", result_array(step)).define("IN_RUNS", rows.in_runs), chain, {}, rows);
  call.launch_for_each(kMapSource, product(type.shape) / rows.columns, rows.columns / (rows.in_runs ? Rows::kRun : 1),
                       rows.row_axes > 0 ? Variation::any : Variation::batch);
}

std::string validate_users_formula(const Layer& layer) {
  constexpr std::size_t kMostInputs = 48;
  if (layer.inputs.size() > kMostInputs) return fmt::format("it has over {} inputs", kMostInputs);
  for (const Value& input : layer.inputs) {
    if (!is_real(input.type.data)) return fmt::format("an input is {}", name_of(input.type.data));
  }
  return {};
}

}  // namespace

std::int64_t formulas::whole_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  ulong result = 1;
  for (ulong factor = base, rest = exponent; rest != 0; rest /= 2, factor *= factor)
    result *= rest % 2 != 0 ? factor : 1;
  return static_cast<std::int64_t>(result);
}

Tensor evaluate(const Layer& layer, const RealFormula& on_reals, const WholeFormula& on_integers) {
  switch (working_type(layer)) {
    case DataType::float32: return combine(layer, on_reals.first);
    case DataType::float64: return combine(layer, on_reals.second);
    case DataType::int64: return combine(layer, on_integers.first);
    default: return combine(layer, on_integers.second);
  }
}

Implementation formula_kernels(std::function<std::string(const Layer&)> formula) {
  return {.prepare = prepare_map, .formula = std::move(formula), .detail = {.takes_fused = true}};
}

}  // namespace kernlap::ops

kernlap::Implementation kernlap::elementwise(std::string formula) {
  Implementation implementation = ops::formula_kernels([text = std::move(formula)](const Layer&) { return text; });
  implementation.validate = ops::validate_users_formula;
  return implementation;
}
