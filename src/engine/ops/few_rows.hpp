// A product of a few rows by known weights of float16 or four bits, as in decoding. Reading the weights is all the
// work, so matrix units would not help, but it shares their layout. Only passes::use_few_rows makes it.
#pragma once

#include "engine/graph/layer.hpp"

namespace kernlap::ops::few_rows {

/// Its attributes say whether the weights are "transposed", and give their "block_size".
inline constexpr const char* kType = "kernlap.FewRows";

enum Input : std::uint8_t {
  kRows,
  kWeights,  ///< Their scales and zeros follow.
  /// With this, each row is first normalised to a mean square of 1, with "epsilon", and multiplied by it.
  kGain = kWeights + 3,
  /// Weights, scales and zeros for a second product, which the fused layers know by the name in "gate".
  kGate,
  kInputCount = kGate + 3
};

/// The same work as a layer of this type, if `layer` is such a product, with any number of rows.
std::optional<Layer> from(const Layer& layer);

}  // namespace kernlap::ops::few_rows
