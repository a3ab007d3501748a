// Products of row-major matrices of any type, whose second operand is first packed into panels of 16 columns.
#pragma once

#include "engine/kernels/product.hpp"

namespace kernlap::ops {

struct Matrices {
  std::int64_t batch = 1;
  std::int64_t rows = 1;
  std::int64_t depth = 1;
  std::int64_t columns = 1;
  /// The second operand is columns x depth.
  bool is_transposed = false;

  /// For a second operand of integers of `bits` bits, which is transposed. Each `block` steps of depth in a column have
  /// a scale and a zero, which is half their range if there are no zeros. All three tensors are known.
  struct Quantisation {
    std::int64_t bits = 0;
    std::int64_t block = 0;
    Value scales;
    Value zeros;
  };
  std::optional<Quantisation> quantisation = {};

  /// Each gives an operand with a matrix for each of the batch. Without `second`, the step's second input is such.
  std::function<Array(Step&)> first = {};
  std::function<Array(Step&)> second = {};
};

/// Up to this many rows, reading the second operand is all of a GPU's work.
inline constexpr std::int64_t kThinRows = 4;

/// Multiplies, and applies `chain`, which begins with the layer's first output.
void multiply_matrices(Step& step, const Matrices& matrices, const std::vector<Layer>& chain);

}  // namespace kernlap::ops
