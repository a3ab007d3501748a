#include "engine/terms/builder.hpp"

#include "engine/graph/layer.hpp"

namespace kernlap::ops {
namespace {

bool all_known(const std::vector<Value>& values) {
  return std::ranges::all_of(values, [](const Value& value) { return !value || value.constant; });
}

void take_inputs(Call& call) {
  call.inputs.clear();
  for (const Term& term : call.terms)
    call.inputs.push_back(!term ? Value() : term.is_sequence() ? Value{"a sequence"} : term.value());
}

}  // namespace

const Definition& definition_of(const Definitions& definitions, std::string_view type) {
  const auto found = std::ranges::lower_bound(definitions, type, {}, &Definition::type);
  require(found != definitions.end() && found->type == type, "there is no operator {}", type);
  return *found;
}

Terms Builder::add(const std::string& type, Terms inputs, Attributes attributes, std::size_t outputs) {
  const Definition& definition = definition_of(definitions_, type);
  Call call{{"", type, Graph().opset, std::move(attributes)}, this, std::move(inputs)};
  while (call.outputs.size() < outputs) call.outputs.push_back({fresh_name("")});
  return evaluate(std::move(call), definition.meaning, &definition, true);
}

Tensor Builder::known(const Term& term) { throw graph::UnknownContents(term.value().name); }

Terms Builder::run_subgraph(const std::string& /*attribute*/, Terms /*inputs*/, bool /*repeats*/) {
  throw Error("a subgraph runs only in a network");
}

void Builder::check_size(const Value& value) const { value.type.count(); }

Layer Builder::infer(const Call& call, const Operator& meaning) {
  for (Call attempt = call;; attempt = call) {
    try {
      take_inputs(attempt);
      meaning.infer(attempt);
      return std::move(static_cast<Layer&>(attempt));
    } catch (const graph::UnknownContents& unknown) {
      const auto needed = std::ranges::find_if(call.terms, [&](const Term& term) {
        return term && !term.value().constant && term.value().name == unknown.tensor;
      });
      if (needed == call.terms.end()) throw;
      needed->shared_value()->constant = known(*needed);
    }
  }
}

Terms Builder::evaluate(Call call, const Operator& meaning, const Definition* definition, bool may_lower) {
  for (const Term& term : call.terms) {
    if (term && (definition == nullptr || !definition->takes_sequences)) term.shared_value();
  }
  const bool lowers = may_lower && definition != nullptr && definition->lower;
  std::optional<Layer> layer;
  if (!lowers || definition->meaning.infer) {
    layer = infer(call, lowers ? definition->meaning : meaning);
    for (Value& output : layer->outputs) {
      if (output.constant) output.type = output.constant->type();
      check_size(output);
      if (output && output.type.count() == 0) output.constant = Tensor::of_bytes(output.type, {});
    }
    call.outputs = layer->outputs;
  }
  if (lowers && !(layer && all_known(layer->outputs))) {
    take_inputs(call);
    Terms results = definition->lower(call);
    if (!results.empty() || !layer) {
      results.resize(call.outputs.size());
      for (std::size_t index = 0; index < results.size(); ++index)
        require(results[index] || !call.outputs[index], "it has no output {} to give as '{}'", index,
                call.outputs[index].name);
      return results;
    }
  }
  return finish(std::move(*layer), meaning, definition);  // NOLINT(bugprone-unchecked-optional-access)
}

Terms Builder::finish(Layer layer, const Operator& meaning, const Definition* definition) {
  for (Value& input : layer.inputs) {
    if (input.constant) input.constant = input.constant->reshaped(input.type.shape);
  }
  if (Value& first = layer.outputs.front(); meaning.is_view) {
    for (const Value& output : std::span(layer.outputs).subspan(1))
      require(!output || output.constant, "it has no further output to give as '{}'", output.name);
    const Value& source = layer.input(0);
    require(first.type.count() == source.type.count() && first.type.bytes() == source.type.bytes(),
            "{} cannot be reshaped to {}", source.type.text(), first.type.text());
    if (source.constant) {
      first.constant = first.type.data == source.type.data ? source.constant->reshaped(first.type.shape)
                                                           : Tensor::of_bytes(first.type, source.constant->bytes());
    }
  }
  const bool may_fold = meaning.fold && (definition == nullptr || !definition->is_always_run);
  if (may_fold && !all_known(layer.outputs) && all_known(layer.inputs)) {
    std::vector<Tensor> results = fold(layer, meaning);
    graph::check_results(layer, results);
    for (std::size_t index = 0; index < layer.outputs.size(); ++index) {
      if (layer.outputs[index]) layer.outputs[index].constant = std::move(results[index]);
    }
  }

  // Two work-items must not share a byte, so built-in kernels store integers of four bits whole, and one packs them.
  const bool unpacks = definition != nullptr && !meaning.is_view && layer.type != "kernlap.Pack";
  Terms outputs;
  std::vector<std::size_t> to_pack;
  for (Value& output : layer.outputs) {
    if (unpacks && output && !output.constant && graph::is_packed(output.type.data)) {
      output.type.data = graph::unpacked(output.type.data);
      to_pack.push_back(outputs.size());
    }
    outputs.push_back(output ? Term(*this, output) : Term());
  }
  emit(std::move(layer), meaning, definition, outputs);
  for (const std::size_t index : to_pack) outputs[index] = outputs[index].op("kernlap.Pack");
  return outputs;
}

}  // namespace kernlap::ops
