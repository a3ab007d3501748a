#pragma once

#include "engine/terms/term.hpp"

namespace kernlap::ops {

/// Sorted by type.
using Definitions = std::vector<Definition>;

/// Throws Error if there is none.
const Definition& definition_of(const Definitions& definitions, std::string_view type);

/// Infers, lowers and folds layers. By itself it works out only their outputs; a derived class plans a run.
class Builder {
 public:
  explicit Builder(const Definitions& definitions) : definitions_(definitions) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  /// A built-in operator, as a part of the node that is being lowered.
  Terms add(const std::string& type, Terms inputs, Attributes attributes, std::size_t outputs);

  /// The outputs of `call`, whose own are named if they are wanted. `definition` is null for a user's operator.
  Terms evaluate(Call call, const Operator& meaning, const Definition* definition, bool may_lower);

  /// Contents that decide a shape. They are worked out from the network's inputs if that is cheap, and else observed.
  virtual Tensor known(const Term& term);
  /// Runs all that comes before, and reads the contents back.
  virtual Tensor observed(const Term& term) { return known(term); }
  /// Of an attribute of the node that is being lowered. With `repeats`, it is the body of a loop.
  virtual Terms run_subgraph(const std::string& attribute, Terms inputs, bool repeats);
  /// A tensor that the network keeps from run to run, and that kernels change in place.
  virtual Term state(const std::string& name, const TensorType& type) { return {*this, Value{name, type}}; }

 protected:
  /// A name for a tensor that no other has.
  virtual std::string fresh_name(const std::string& hint) { return hint + "a part"; }
  /// Throws Error if a tensor is too large.
  virtual void check_size(const Value& value) const;
  virtual std::vector<Tensor> fold(const Layer& layer, const Operator& meaning) { return meaning.fold(layer); }
  /// A layer that has to run, and the terms for its outputs.
  virtual void emit(Layer /*layer*/, const Operator& /*meaning*/, const Definition* /*definition*/,
                    const Terms& /*outputs*/) {}

  Layer infer(const Call& call, const Operator& meaning);

 private:
  Terms finish(Layer layer, const Operator& meaning, const Definition* definition);

  const Definitions& definitions_;
};

}  // namespace kernlap::ops
