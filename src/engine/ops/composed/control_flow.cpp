// If, Loop and Scan. A plan holds the branch that was taken, and a copy of the body for each iteration.
#include "engine/ops/built_in.hpp"
#include "engine/ops/composed/stack.hpp"

namespace kernlap::ops {
namespace {

constexpr std::int64_t kMostIterations = 10'000;

bool holds(const Term& condition) {
  require(condition.count() == 1, "its condition is {}, and must be one value", condition.value().type.text());
  return elements<double>(condition.observed()).front() != 0;
}

void count_iteration(std::int64_t iteration) {
  require(iteration < kMostIterations, "it repeats over {} times, which is the limit", kMostIterations);
}

/// A body whose first `carried` inputs are its first outputs of the iteration before. The rest are collected.
class Repetition {
 public:
  Repetition(const Call& call, Terms carried, std::size_t collected)
      : call_(call), carried_(std::move(carried)), collected_(collected) {}

  const Terms& carried() const { return carried_; }

  void run(const Terms& before, const Terms& after) {
    const Terms outputs = body(before, after);
    std::copy_n(outputs.begin(), carried_.size(), carried_.begin());
    for (std::size_t index = 0; index < collected_.size(); ++index)
      collected_[index].push_back(outputs[carried_.size() + index]);
  }

  /// With no iterations, what the body would give for `before` and `after` says what shape is empty.
  Terms finish(const Terms& before, const Terms& after, const Shape& axes = {}, const Shape& reversed = {}) {
    Terms results = carried_;
    const bool is_empty = !collected_.empty() && collected_.front().empty();
    if (is_empty) run(before, after);
    for (std::size_t index = 0; index < collected_.size(); ++index) {
      const std::int64_t axis = index < axes.size() ? axes[index] : 0;
      if (index < reversed.size() && reversed[index] != 0) std::ranges::reverse(collected_[index]);
      const Term all = stack(collected_[index], axis);
      results.push_back(is_empty ? all.slice(axis, 0, 0) : all);
    }
    return results;
  }

 private:
  Terms body(Terms inputs, const Terms& after) const {
    inputs.insert(inputs.end(), carried_.begin(), carried_.end());
    inputs.insert(inputs.end(), after.begin(), after.end());
    Terms outputs = call_.builder->run_subgraph("body", std::move(inputs), true);
    require(outputs.size() >= carried_.size() + collected_.size(), "its body gives {} outputs, and {} are needed",
            outputs.size(), carried_.size() + collected_.size());
    return outputs;
  }

  const Call& call_;
  Terms carried_;
  std::vector<Terms> collected_;
};

std::size_t outputs_beyond(const Call& call, std::size_t carried) {
  return std::max(call.outputs.size(), carried) - carried;
}

Terms lower_loop(const Call& call) {
  Terms carried = call.terms;
  carried.resize(std::max<std::size_t>(carried.size(), 2));
  carried.erase(carried.begin());
  if (!carried.front()) carried.front() = call.filled({DataType::boolean}, 1);
  std::int64_t most = INT64_MAX;
  if (call.optional(0)) most = list_in(call[0].reshape({}).observed()).front();
  const auto number = [&](std::int64_t iteration) {
    return Terms{call.constant(Tensor::of_integers({}, {iteration}))};
  };
  Repetition loop(call, carried, outputs_beyond(call, carried.size() - 1));
  for (std::int64_t iteration = 0; iteration < most && (!call.optional(1) || holds(loop.carried().front()));
       ++iteration) {
    count_iteration(iteration);
    loop.run(number(iteration), {});
  }
  // With no iterations, a number that is not known keeps the body from checking its indices into what is empty.
  const Terms unknown = call.builder->add("RandomUniform", {}, {{"shape", Shape()}}, 1);
  const Terms results = loop.finish({unknown.front().cast(DataType::int64)}, {});
  return {results.begin() + 1, results.end()};
}

/// `length` may cut it short.
Terms scan(const Call& call, const Terms& inputs, const Shape& reversed, std::optional<std::int64_t> length) {
  const std::int64_t scanned = call.integer("num_scan_inputs");
  require(scanned > 0 && scanned <= std::ssize(inputs), "'num_scan_inputs' is {}, for {} inputs", scanned,
          inputs.size());
  const Terms states(inputs.begin(), inputs.end() - scanned);
  Shape axes = call.integers("scan_input_axes", Shape());
  axes.resize(scanned);
  const std::int64_t whole = inputs[states.size()].size(axes.front());
  const std::int64_t steps = length.value_or(whole);
  require(steps >= 0 && steps <= whole, "the sequence length {} is out of range", steps);
  const auto slices = [&](std::int64_t step) {
    Terms parts;
    for (const Term& input : std::span(inputs).subspan(states.size())) {
      const std::int64_t axis = axes[parts.size()];
      require(input.size(axis) == whole, "its scanned inputs differ in length");
      const std::int64_t at = parts.size() < reversed.size() && reversed[parts.size()] != 0
                                  ? std::max<std::int64_t>(steps - 1, 0) - step
                                  : step;
      parts.push_back((whole > 0 ? input.slice(axis, at, at + 1) : input.pad(axis, 0, 1)).squeeze(axis));
    }
    return parts;
  };
  Repetition loop(call, states, outputs_beyond(call, states.size()));
  for (std::int64_t step = 0; step < steps; ++step) {
    count_iteration(step);
    loop.run({}, slices(step));
  }
  Terms results = loop.finish({}, slices(0), call.integers("scan_output_axes", Shape()),
                              call.integers("scan_output_directions", Shape()));
  for (Term& result : std::span(results).subspan(states.size())) result = result.pad(0, 0, whole - steps);
  return results;
}

/// In opset 8, everything has a batch first, and each of the batch may have a length of its own.
Terms lower_scan(const Call& call) {
  if (call.opset > 8) return scan(call, call.terms, call.integers("scan_input_directions", Shape()), {});
  const std::int64_t batch = call[1].size(0);
  const Shape lengths = call.optional(0) ? list_in(call[0].reshape({batch}).observed()) : Shape();
  std::vector<Terms> outputs(call.outputs.size());
  for (std::int64_t item = 0; item < batch; ++item) {
    count_iteration(item);
    Terms inputs;
    for (const Term& input : std::span(call.terms).subspan(1))
      inputs.push_back(input.slice(0, item, item + 1).squeeze(0));
    const Terms results = scan(call, inputs, call.integers("directions", Shape()),
                               lengths.empty() ? std::nullopt : std::optional(lengths[item]));
    for (std::size_t index = 0; index < outputs.size(); ++index) outputs[index].push_back(results[index]);
  }
  Terms results;
  for (const Terms& output : outputs) results.push_back(stack(output, 0));
  return results;
}

Terms lower_if(const Call& call) {
  return call.builder->run_subgraph(holds(call[0]) ? "then_branch" : "else_branch", {}, false);
}

}  // namespace

void add_control_flow(Definitions& all) {
  all.push_back(composed("If", "else_branch then_branch", lower_if));
  all.emplace_back(composed("Loop", "body", lower_loop)).takes_sequences = true;
  all.push_back(composed(
      "Scan",
      "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
      lower_scan));
}

}  // namespace kernlap::ops
