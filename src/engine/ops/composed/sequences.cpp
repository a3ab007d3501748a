// Sequences and optionals. A plan knows the tensors in each, so only joining and splitting launch anything.
#include "engine/ops/built_in.hpp"
#include "engine/ops/composed/stack.hpp"

namespace kernlap::ops {
namespace {

Terms sequence_of(const Call& call, Terms items) { return {Term(*call.builder, std::move(items))}; }

/// Of input `index`, or else `fallback`. There are `places` to choose from.
std::ptrdiff_t sequence_position(const Call& call, std::size_t index, std::int64_t fallback, std::int64_t places) {
  const std::int64_t length = std::ssize(call[0].items());
  const std::int64_t given = call.optional(index) ? list_in(call[index].reshape({}).observed()).front() : fallback;
  require(given >= -length && given < places, "the position {} is outside a sequence of {}", given, length);
  return given < 0 ? given + length : given;
}

Terms lower_insert(const Call& call) {
  Terms items = call[0].items();
  items.insert(items.begin() + sequence_position(call, 2, std::ssize(items), std::ssize(items) + 1), call[1]);
  return sequence_of(call, std::move(items));
}

Terms lower_erase(const Call& call) {
  Terms items = call[0].items();
  items.erase(items.begin() + sequence_position(call, 1, -1, std::ssize(items)));
  return sequence_of(call, std::move(items));
}

Terms lower_split_to_sequence(const Call& call) {
  constexpr std::int64_t kMostParts = 100'000;
  const std::int64_t axis = call.integer("axis", 0);
  const std::int64_t size = call[0].size(axis);
  Shape sizes = call.optional(1) ? list_in(call[1].known()) : Shape{1};
  if (!call.optional(1) || call[1].rank() == 0) {
    const std::int64_t each = std::exchange(sizes, {}).front();
    require(each > 0 && size / each <= kMostParts, "it cannot split {} into parts of {}", size, each);
    for (std::int64_t rest = size; rest > 0; rest -= each) sizes.push_back(std::min(rest, each));
  }
  Terms items = sizes.empty() ? Terms() : call[0].ops(sizes.size(), "Split", {call[0].list(sizes)}, {{"axis", axis}});
  for (Term& item : items) item = call.optional(1) || call.flag("keepdims", true) ? item : item.squeeze(axis);
  return sequence_of(call, std::move(items));
}

Terms lower_map(const Call& call) {
  std::vector<Terms> outputs(call.outputs.size());
  for (std::size_t index = 0; index < call[0].items().size(); ++index) {
    Terms inputs = call.terms;
    for (Term& input : inputs) {
      require(!input.is_sequence() || input.items().size() == call[0].items().size(), "its sequences differ in length");
      if (input.is_sequence()) input = Term(input.items()[index]);
    }
    const Terms results = call.builder->run_subgraph("body", std::move(inputs), true);
    require(results.size() >= outputs.size(), "its body gives {} outputs, and {} are needed", results.size(),
            outputs.size());
    for (std::size_t output = 0; output < outputs.size(); ++output) outputs[output].push_back(results[output]);
  }
  Terms results;
  for (Terms& output : outputs) results.emplace_back(*call.builder, std::move(output));
  return results;
}

/// An optional is what it holds, or else a sequence whose one item is left out.
bool is_empty_optional(const Term& term) {
  return !term || (term.is_sequence() && term.items().size() == 1 && !term.items().front());
}

}  // namespace

void add_sequences(Definitions& all) {
  const auto add = [&](const char* type, const char* attributes, Terms (*lower)(const Call&)) {
    all.emplace_back(composed(type, attributes, lower)).takes_sequences = true;
  };
  add("ConcatFromSequence", "axis new_axis", [](const Call& call) {
    return Terms{call.flag("new_axis") ? stack(call[0].items(), call.integer("axis"))
                                       : concat(call[0].items(), call.integer("axis"))};
  });
  add("SequenceAt", "", [](const Call& call) {
    return Terms{call[0].items()[sequence_position(call, 1, -1, std::ssize(call[0].items()))]};
  });
  add("SequenceConstruct", "", [](const Call& call) { return sequence_of(call, call.terms); });
  add("SequenceEmpty", "dtype", [](const Call& call) { return sequence_of(call, {}); });
  add("SequenceErase", "", lower_erase);
  add("SequenceInsert", "", lower_insert);
  add("SequenceLength", "",
      [](const Call& call) { return Terms{call.constant(Tensor::of_integers({}, {std::ssize(call[0].items())}))}; });
  add("SequenceMap", "body", lower_map);
  add("SplitToSequence", "axis keepdims", lower_split_to_sequence);

  add("Optional", "type",
      [](const Call& call) { return call.optional(0) ? Terms{call[0]} : sequence_of(call, {Term()}); });
  add("OptionalGetElement", "", [](const Call& call) {
    require(!is_empty_optional(call[0]), "its optional is empty");
    return Terms{call[0]};
  });
  add("OptionalHasElement", "", [](const Call& call) {
    return Terms{call.filled({DataType::boolean}, is_empty_optional(call.optional(0)) ? 0 : 1)};
  });
}

}  // namespace kernlap::ops
