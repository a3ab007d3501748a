// Gemm and MatMul, as pointwise convolutions whose pixels are the rows of the first matrix.
#include "engine/ops/built_in.hpp"
#include "engine/ops/epilogue.hpp"
#include "engine/ops/product.hpp"
#include "engine/ops/remap.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

struct Matrices {
  Shape batch;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  bool first_transposed = false;
  bool second_transposed = false;

  Product as_product() const {
    Product result{.groups = product(batch),
                   .channels = depth,
                   .filters = columns,
                   .window = {.width = {.input = rows, .output = rows}},
                   .channel_stride = first_transposed ? rows : 1,
                   .pixel_stride = first_transposed ? 1 : depth,
                   .filters_last = true};
    result.weights = {depth * columns, second_transposed ? depth : 1, second_transposed ? 1 : columns};
    return result;
  }
};

Matrices matrices_of(const Layer& layer) {
  Shape first = layer.shape(0);
  Shape second = layer.shape(1);
  const auto demand = [&](bool condition) {
    require(condition, "{} and {} cannot be multiplied", text_of(layer.shape(0)), text_of(layer.shape(1)));
  };
  const bool is_gemm = layer.type == "Gemm";
  demand(is_gemm ? first.size() == 2 && second.size() == 2 : !first.empty() && !second.empty());
  if (first.size() == 1) first.insert(first.begin(), 1);
  if (second.size() == 1) second.push_back(1);
  const bool first_transposed = is_gemm && layer.integer("transA", 0) != 0;
  const bool second_transposed = is_gemm && layer.integer("transB", 0) != 0;
  if (first_transposed) std::ranges::reverse(first);
  if (second_transposed) std::ranges::reverse(second);
  demand(first.back() == second.end()[-2]);
  return {broadcast({first.begin(), first.end() - 2}, {second.begin(), second.end() - 2}),
          first.end()[-2],
          first.back(),
          second.back(),
          first_transposed,
          second_transposed};
}

void infer_matrices(Layer& layer) {
  require_floats(layer);
  const Matrices matrices = matrices_of(layer);
  Shape shape = matrices.batch;
  if (layer.shape(0).size() > 1) shape.push_back(matrices.rows);
  if (layer.shape(1).size() > 1) shape.push_back(matrices.columns);
  if (layer.has_input(2)) expansion(layer.shape(2), shape);
  set_result(layer, shape);
}

double matrix_operations(const Layer& layer) {
  return 2 * static_cast<double>(layer.outputs.front().type.count()) * static_cast<double>(matrices_of(layer).depth);
}

/// An operand with one matrix for each of `batch`.
Step::Memory for_whole_batch(Step& step, std::size_t input, const Shape& batch) {
  const Shape& shape = step.layer().shape(input);
  Shape wanted = batch;
  wanted.insert(wanted.end(), shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2), shape.end());
  const TensorType type{DataType::float32, wanted};
  if (type.count() == step.layer().input(input).type.count()) return step.input(input);
  const Step::Memory target = step.scratch(type.bytes());
  launch_remap(step, expansion(shape, wanted), step.input(input), target);
  return target;
}

std::vector<Layer> scaling_chain(const Layer& layer) {
  const Value alpha = scalar_value(layer.real("alpha", 1));
  const float beta = layer.real("beta", 1);
  if (layer.has_input(2) && beta != 0)
    return chain_after(layer, "x0 * x1 + x2 * x3", {alpha, layer.input(2), scalar_value(beta)});
  return chain_after(layer, "x0 * x1", {alpha});
}

void prepare_matrices(Step& step) {
  const Layer& layer = step.layer();
  Matrices matrices = matrices_of(layer);
  const bool shares_weights = product(layer.shape(1)) == matrices.depth * matrices.columns;
  if (shares_weights) matrices.rows *= product(std::exchange(matrices.batch, {}));
  choose_product(step, matrices.as_product(), [&](Step& own) {
    return ProductLaunch{"gemm",
                         matrices.as_product(),
                         shares_weights ? own.input(0) : for_whole_batch(own, 0, matrices.batch),
                         shares_weights ? weights_from(own, layer.input(1)) : for_whole_batch(own, 1, matrices.batch),
                         own.result(),
                         scaling_chain(layer)};
  });
}

}  // namespace

void add_matrix_products(Registry& registry) {
  for (const char* type : {"Gemm", "MatMul"}) {
    add_operator(registry, type, {.infer = infer_matrices, .operations = matrix_operations},
                 {.prepare = prepare_matrices, .detail = {.takes_fused = true}});
  }
}

}  // namespace kernlap::ops
