// Text generation with a decoder-only language model.
#pragma once

#include "kernlap/network.hpp"

namespace kernlap {

/// One sequence of tokens, whose key-value cache stays on the device. For one thread at a time.
///
/// The graph has the input `input_ids` and the output `logits`. It may also have `attention_mask`, `position_ids` and
/// `use_cache_branch`, and inputs `past_key_values.NAME` with outputs `present.NAME`. The cache of a
/// GroupQueryAttention grows in place, and one plan serves every token. Any other is copied by its own nodes, and
/// planned for each length. A graph with no cache is given the whole sequence each time.
class KERNLAP_API Decoder {
 public:
  /// For up to `capacity` tokens. Blocks while kernels are built. Throws Error, also for a graph of another kind.
  Decoder(Graph graph, const Device& device, std::int64_t capacity, CompileOptions options = {},
          const Registry& registry = Registry::built_in());
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  /// Adds one or more tokens, waits, and gives the likeliest next one. If it throws Error, they were not added.
  std::int64_t feed(std::span<const std::int64_t> tokens);
  /// The float32 scores of every next token, to sample from. Throws Error if nothing has been fed.
  Tensor logits() const;

  std::int64_t length() const;
  /// Begins a new sequence.
  void reset();

  const Network& network() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernlap
