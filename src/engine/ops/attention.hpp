// Scaled dot-product attention in one kernel, which never stores the scores.
#pragma once

#include "engine/terms/term.hpp"

namespace kernlap::ops {

/// The layer "kernlap.Attention". Its inputs are queries, keys and values; a bias, which broadcasts to the scores; and
/// for each of the batch, as int32, the position of its last key. The last two are optional.
struct Attention {
  static constexpr const char* kType = "kernlap.Attention";
  /// A work-item keeps sums for a share of a head.
  static constexpr std::int64_t kLargestHead = 256;

  /// So far below any score that a sum with it loses the score.
  static constexpr float kMasked = -1e30F;

  /// Where the elements of a batch x heads x positions x size operand are. Those of one position are together.
  using Strides = std::array<std::int64_t, 3>;

  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t key_heads = 1;  ///< Each serves as many neighbouring heads.
  std::int64_t queries = 1;
  std::int64_t keys = 1;
  std::int64_t size = 1;
  std::int64_t value_size = 1;
  std::array<Strides, 4> strides = {};      ///< Of the queries, keys, values and result.
  std::array<std::int64_t, 4> starts = {};  ///< Where each of those begins in its tensor.

  /// If causal, query i sees the keys up to `past` + i; but if the last keys are given, the last query sees the last.
  std::int64_t past = 0;
  std::int64_t window = 0;  ///< If it is positive, a causal query sees no more keys than this.
  double scale = 1;
  double cap = 0;  ///< If it is positive, scores are squeezed within it by tanh, before the bias.
  bool is_causal = false;
  bool low_bias_replaces = false;  ///< A bias below kMasked takes the place of its score, even if that is NaN.
  /// Which queries give zeros where the softmax gives NaN: none, those that see no key, or all.
  enum class Zero : std::uint8_t { nothing, no_key, nan } zero_for = Zero::nothing;

  /// Sets the sizes and strides for row-major operands. Throws Error if they do not suit each other.
  void fit(const Shape& query, const Shape& key, const Shape& value);
  bool has_kernel(DataType data) const;

  static Attention of(const Layer& layer);
  Attributes attributes() const;
};

}  // namespace kernlap::ops
