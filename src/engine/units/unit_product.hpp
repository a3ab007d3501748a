// Matrix products and convolutions on matrix units.
#pragma once

#include "engine/kernels/matrices.hpp"
#include "engine/kernels/remap.hpp"

namespace kernlap::ops {

struct UnitProduct {
  std::int64_t matrices = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// A matrix's depth, or the channels of one tap of one group. They must fill a multiple of 16 bytes.
  std::int64_t channels = 1;
  /// For a convolution, whose images have their channels last, and whose groups are the matrices.
  std::optional<Window> window = {};

  std::function<Array(Step&)> first = {};
  std::function<Array(Step&)> second = {};  ///< Matrices x columns x taps x channels.
  std::vector<Layer> chain = {};            ///< The epilogue, which begins with the layer's first output.
  /// For a second operand of 4 bits, which is as it is given.
  std::optional<Matrices::Quantisation> quantisation = {};
};

/// The ways to run it, which refer to `product`. Where sizes vary, they are the same few for all sizes.
std::vector<Estimate> unit_candidates(Step& step, UnitWork work, const UnitProduct& product);

/// Defines PIECE_OF, by which a kernel reads weights that it was given through describe_weights.
std::string_view weights_source();
void describe_weights(KernelCall& call, const std::string& name, Array weights,
                      const std::optional<Matrices::Quantisation>& quantisation);

/// A product's second operand as the units want it.
Array by_columns(Step& step, const Value& second, const Matrices& matrices);
/// `value` as `remap` moves it. If it is known, that is done once.
Array rearranged(Step& step, const Value& value, const Remap& remap);

}  // namespace kernlap::ops
