// All that kernlap knows about one of its own operators.
#pragma once

#include "kernlap/registry.hpp"

namespace kernlap::ops {

class Term;
struct Call;
struct Remap;

struct Definition {
  /// One that begins with graph::kOwnPrefix is only a part of others, and no graph can name it.
  std::string type;
  /// Between spaces: every attribute that it has in any opset, whether or not it changes an inference.
  std::string attributes = {};
  /// `fold` also runs it on the host. There may be no `infer` if `lower` takes every node.
  Operator meaning = {};
  /// For tensors of any type, unless `validate` declines.
  Implementation kernels = {};
  /// Gives its outputs in terms of simpler operators, or none to leave it to `kernels` or `fold`.
  std::function<std::vector<Term>(const Call&)> lower = {};
  /// For one that only moves the elements of its first input: how it makes that output, if that is known.
  std::optional<Remap> (*remap)(const Layer&, std::size_t output) = nullptr;

  bool is_always_run = false;  ///< It is never folded, as for random numbers.
  bool takes_sequences = false;
  bool has_one_form = false;        ///< It has kernels only for GPUs, so tuning checks the others against the first.
  bool stores_only_floats = false;  ///< Of 16 or 32 bits, whatever is fused into it.
};

/// The `infer` of a built-in operator in a Registry, which leads back to the rest of its definition.
struct BuiltInInference {
  const Definition* definition;
  void (*infer)(const Definition&, Layer&);

  void operator()(Layer& layer) const { infer(*definition, layer); }
};

/// Null if `meaning` is a user's.
const Definition* definition_behind(const std::string& type, const Operator& meaning);

}  // namespace kernlap::ops

struct kernlap::detail::RegistryContents {
  /// The users' own, in the order in which they are tried within an engine: the latest first.
  static const auto& implementations(const Registry& registry) { return registry.implementations_; }
};
