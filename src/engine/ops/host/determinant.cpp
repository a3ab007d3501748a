// Det, by elimination with partial pivoting.
#include <cmath>

#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

void infer_determinant(Layer& layer) {
  require_floats(layer);
  const Shape& shape = layer.shape(0);
  require(shape.size() >= 2 && shape.back() == shape.end()[-2], "its input is {}, and must be square matrices",
          text_of(shape));
  set_result(layer, {shape.begin(), shape.end() - 2});
}

double determinant(double* matrix, std::int64_t size) {
  double result = 1;
  for (std::int64_t column = 0; column < size && result != 0; ++column) {
    double* const own = matrix + column * size;
    double* pivot = own;
    for (double* row = own; row < matrix + size * size; row += size)
      pivot = std::fabs(row[column]) > std::fabs(pivot[column]) ? row : pivot;
    if (pivot != own) std::swap_ranges(own, own + size, pivot);
    result *= pivot != own ? -own[column] : own[column];
    for (double* row = own + size; row < matrix + size * size && result != 0; row += size) {
      const double factor = row[column] / own[column];
      for (std::int64_t at = column; at < size; ++at) row[at] -= factor * own[at];
    }
  }
  return result;
}

std::vector<Tensor> fold_determinant(const Layer& layer) {
  const std::int64_t size = layer.shape(0).back();
  std::vector<double> matrices = elements<double>(layer.known(0));
  std::vector<double> results(layer.outputs.front().type.count());
  for (std::size_t index = 0; index < results.size(); ++index)
    results[index] = determinant(matrices.data() + index * size * size, size);
  return {tensor_from(layer.outputs.front().type, results)};
}

}  // namespace

void add_determinant(Definitions& all) { all.push_back({"Det", "", {infer_determinant, fold_determinant}}); }

}  // namespace kernlap::ops
