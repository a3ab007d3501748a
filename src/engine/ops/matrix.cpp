// Gemm, MatMul and their kin.
#include "engine/ops/matrix.hpp"

#include "engine/kernels/matrices.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/units/unit_product.hpp"

namespace kernlap::ops {
namespace {

struct Factors {
  Shape batch;
  Matrices matrices;
};

bool is_flipped(const Layer& layer, const char* attribute) {
  return layer.type != "MatMul" && layer.integer(attribute, 0) != 0;
}

Factors factors_of(const Layer& layer) {
  Shape first = layer.shape(0);
  Shape second = layer.shape(1);
  const auto demand = [&](bool condition) {
    require(condition, "{} and {} cannot be multiplied", text_of(layer.shape(0)), text_of(layer.shape(1)));
  };
  demand(layer.type == "Gemm" ? first.size() == 2 && second.size() == 2 : !first.empty() && !second.empty());
  if (first.size() == 1) first.insert(first.begin(), 1);
  if (second.size() == 1) second.push_back(1);
  if (is_flipped(layer, "transA")) std::ranges::reverse(first);
  if (is_flipped(layer, "transB")) std::ranges::reverse(second);
  demand(first.back() == second.end()[-2]);
  const Shape batch = broadcast({first.begin(), first.end() - 2}, {second.begin(), second.end() - 2});
  return {batch, {product(batch), first.end()[-2], first.back(), second.back(), is_flipped(layer, "transB")}};
}

void infer_matrices(Layer& layer) {
  const auto [batch, matrices] = factors_of(layer);
  Shape shape = batch;
  if (layer.shape(0).size() > 1) shape.push_back(matrices.rows);
  if (layer.shape(1).size() > 1) shape.push_back(matrices.columns);
  if (layer.has_input(2)) expansion(layer.shape(2), shape);
  layer.outputs.front().type = {layer.type == "kernlap.IntegerMatMul" ? DataType::int32 : common_type(layer.inputs),
                                shape};
  require(graph::traits(layer.outputs.front().type.data).bits >= 16, "it does not take {}",
          name_of(layer.input(0).type.data));
}

double matrix_operations(const Layer& layer) {
  const std::int64_t depth = is_flipped(layer, "transA") ? layer.shape(0).front() : layer.shape(0).back();
  return 2 * static_cast<double>(layer.outputs.front().type.count()) * static_cast<double>(depth);
}

/// An operand with one matrix for each of `batch`.
Array for_whole_batch(Step& step, std::size_t input, const Shape& batch) {
  const Value& value = step.layer().input(input);
  const Shape& shape = value.type.shape;
  Shape wanted = batch;
  wanted.insert(wanted.end(), shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2), shape.end());
  const bool is_first_flipped = input == 0 && is_flipped(step.layer(), "transA");
  if (product(wanted) == product(shape) && !is_first_flipped) return array_of(step, value);
  Remap remap = expansion(shape, wanted);
  if (is_first_flipped) std::ranges::reverse(remap.axes);
  const Array target = scratch_array(step, value.type.data, product(wanted));
  launch_remap(step, remap, array_of(step, value), target);
  return target;
}

/// On matrix units, if they suit it.
void multiply(Step& step, const Matrices& matrices, const std::vector<Layer>& chain) {
  const Layer& layer = step.layer();
  KernelStep& own = KernelStep::of(step);
  const DataType first = layer.input(0).type.data;
  const DataType second = layer.input(1).type.data;
  const bool has_bytes = graph::traits(first).bits == 8 && graph::traits(second).bits == 8;
  const bool has_halves =
      first == DataType::float16 && (matrices.quantisation ? matrices.quantisation->bits == 4 : second == first);
  const UnitWork work = has_bytes ? UnitWork::bytes : UnitWork::halves;
  // Their kernels have the second operand's sizes compiled in.
  const bool suits = (has_bytes || has_halves) && matrices.depth > 0 && matrices.depth % (has_bytes ? 16 : 8) == 0 &&
                     layer.shape(1).size() > 1 && !matrices.second &&
                     (own.variation() != Variation::any || layer.input(1).constant);
  if (!suits || own.matrix_units(work) == MatrixUnits::none) return multiply_matrices(step, matrices, chain);

  const auto weights = [&](Step& chosen) { return by_columns(chosen, layer.input(1), matrices); };
  const UnitProduct on_units{matrices.batch, matrices.rows, matrices.columns,     matrices.depth, {}, matrices.first,
                             weights,        chain,         matrices.quantisation};
  choose_best(step, unit_candidates(step, work, on_units));
}

void prepare_matrices(Step& step) {
  const Layer& layer = step.layer();
  const auto [batch, given] = factors_of(layer);
  Matrices matrices = given;
  const Shape& second = layer.shape(1);
  const bool shares_second = second.size() <= 2 || product(second, 0, second.size() - 2) == 1;
  if (shares_second) matrices.rows *= std::exchange(matrices.batch, 1);
  matrices.first = [&batch = batch](Step& own) { return for_whole_batch(own, 0, batch); };
  if (!shares_second && product(second, 0, second.size() - 2) != matrices.batch)
    matrices.second = [&batch = batch](Step& own) { return for_whole_batch(own, 1, batch); };
  multiply(step, matrices, scaling_chain(layer));
}

/// Of floats, known words of shape columns x blocks x bytes, and known scales and optional zeros, columns x blocks.
void infer_quantised(Layer& layer) {
  Shape shape = layer.shape(0);
  shape.back() = layer.shape(1).front();
  set_result(layer, shape);
}

void prepare_quantised(Step& step) {
  const Layer& layer = step.layer();
  const std::int64_t depth = layer.shape(0).back();
  const Matrices matrices{
      1,
      product(layer.shape(0)) / depth,
      depth,
      layer.shape(1).front(),
      true,
      Matrices::Quantisation{layer.integer("bits"), layer.integer("block_size"), layer.input(2), layer.inputs[3]},
      [](Step& own) { return input_array(own, 0); }};
  multiply(step, matrices, layer.detail.fused);
}

Terms lower_fused_product(const Call& call) {
  const auto operand = [&](std::size_t index, const std::string& letter) {
    Term term = call[index];
    if (call.flag("transBatch" + letter) && term.rank() > 2) term = term.move_axis(0, -2);
    return call.flag("trans" + letter) && term.rank() > 1 ? term.move_axis(-1, -2) : term;
  };
  const Term result = operand(0, "A").matmul(operand(1, "B"));
  return {call.real("alpha", 1) == 1 ? result : result * result.like(call.real("alpha"))};
}

}  // namespace

std::vector<Layer> scaling_chain(const Layer& layer) {
  const float alpha = layer.real("alpha", 1);
  const float beta = layer.has_input(2) ? layer.real("beta", 1) : 0;
  // Floats would round large integers.
  if (alpha == 1 && beta == 0) return layer.detail.fused;
  if (alpha == 1 && beta == 1) return chain_after(layer, "x0 + x1", {layer.input(2)});
  if (beta == 0) return chain_after(layer, "x0 * x1", {scalar_value(alpha)});
  return chain_after(layer, "x0 * x1 + x2 * x3", {scalar_value(alpha), layer.input(2), scalar_value(beta)});
}

void add_matrix_products(Definitions& all) {
  const Operator meaning{.infer = infer_matrices, .operations = matrix_operations};
  const Implementation kernels{.prepare = prepare_matrices, .detail = {.takes_fused = true}};
  all.push_back({"Gemm", "alpha beta broadcast transA transB", meaning, kernels});
  all.push_back({"MatMul", "", meaning, kernels});
  all.push_back({"kernlap.IntegerMatMul", "", meaning, kernels});
  all.push_back({"kernlap.QuantisedMatMul",
                 "",
                 {.infer = infer_quantised, .operations = matrix_operations},
                 {.prepare = prepare_quantised, .detail = {.takes_fused = true}}});
  all.push_back(
      composed("com.microsoft.FusedMatMul", "alpha transA transB transBatchA transBatchB", lower_fused_product));
}

}  // namespace kernlap::ops
