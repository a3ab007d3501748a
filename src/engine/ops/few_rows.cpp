#include "engine/ops/few_rows.hpp"

#include "engine/ops/built_in.hpp"
#include "engine/ops/matrix.hpp"
#include "engine/units/instructions.hpp"
#include "engine/units/unit_product.hpp"

namespace kernlap::ops {
namespace few_rows {
namespace {

constexpr std::string_view kFewRowsSource =
#include "few_rows.cl.inc"
    ;

double operations(const Layer& layer) {
  return (layer.has_input(kGate) ? 4.0 : 2.0) * static_cast<double>(layer.outputs.front().type.count()) *
         static_cast<double>(layer.shape(kRows).back());
}

void add_weights(KernelCall& call, const std::string& name, Input first) {
  const Layer& layer = call.step().layer();
  const std::int64_t block = layer.integer("block_size");
  Matrices matrices{.depth = layer.shape(kRows).back(),
                    .columns = layer.outputs.front().type.shape.back(),
                    .is_transposed = layer.integer("transposed") != 0};
  if (block > 0) matrices.quantisation = {4, block, layer.inputs[first + 1], layer.inputs[first + 2]};
  describe_weights(call, name, by_columns(call.step(), layer.input(first), matrices), matrices.quantisation);
}

void prepare(Step& step) {
  constexpr std::int64_t kGroupSize = 128;
  constexpr std::int64_t kMostTurns = 6;
  const Layer& layer = step.layer();
  const Value& result = layer.outputs.front();
  const std::int64_t columns = result.type.shape.back();
  const std::int64_t rows = product(result.type.shape) / columns;
  const std::int64_t pieces = layer.shape(kRows).back() / 8;
  std::int64_t lanes = 4;
  while (lanes < kGroupSize / 2 && lanes * 8 <= pieces) lanes *= 2;
  const bool has_many_groups = columns * lanes / kGroupSize > 2 * compute_units(step);
  const std::int64_t each = has_many_groups && !layer.has_input(kGate) ? 2 : 1;

  KernelCall call(step, "few_rows");
  call.input("a", input_array(step, kRows)).output("y", result_array(step));
  call.define("WIDTH", columns).define("PIECES", pieces).define("LANES", lanes).define("ITEM_COLUMNS", each);
  call.define("TURNS", divide_up(pieces, lanes * divide_up(pieces, lanes * kMostTurns))).size("HEIGHT", rows);
  call.define("NORMALISES", layer.has_input(kGain)).define("HAS_GATE", layer.has_input(kGate));
  call.scalar("EPSILON", layer.real("epsilon", 0));
  add_weights(call, "b", kWeights);
  if (layer.has_input(kGate)) add_weights(call, "gate", kGate);
  if (layer.has_input(kGain)) call.input("gain", input_array(step, kGain));
  call.add_function(weights_source());
  call.add_function(
      instructions_for(KernelStep::of(step).matrix_units(UnitWork::attention), DataType::float16, DataType::float16));
  add_epilogue(call, layer.detail.fused, result, {result.type.shape.size() - 1, columns}, layer.text("gate", ""));
  call.launch(kFewRowsSource, rows * divide_up(columns, kGroupSize / lanes * each), kGroupSize);
}

}  // namespace

std::optional<Layer> from(const Layer& layer) {
  const bool is_quantised = layer.type == "kernlap.QuantisedMatMul" && layer.integer("bits") == 4;
  const bool is_plain = layer.type == "MatMul" || (layer.type == "Gemm" && layer.integer("transA", 0) == 0);
  if ((!is_quantised && !is_plain) || layer.input(0).type.data != DataType::float16 || !layer.input(1).constant ||
      layer.shape(1).size() != 2 || layer.shape(0).back() % 8 != 0 || product(layer.shape(1)) == 0) {
    return {};
  }
  Layer result = layer;
  result.type = kType;
  result.detail.fused = is_quantised ? layer.detail.fused : scaling_chain(layer);
  result.attributes = {{"transposed", is_quantised ? 1 : layer.integer("transB", 0)},
                       {"block_size", layer.integer("block_size", 0)}};
  result.inputs.resize(is_quantised ? kGain : kWeights + 1);
  result.inputs.resize(kInputCount);
  return result;
}

}  // namespace few_rows

void add_few_rows(Definitions& all) {
  all.push_back({few_rows::kType,
                 "",
                 {.infer = [](Layer&) {}, .operations = few_rows::operations},
                 {.prepare = few_rows::prepare}});
}

}  // namespace kernlap::ops
