// A run whose sizes or branches depend on data.
#include "engine/graph/elements.hpp"
#include "engine/network/layer_facts.hpp"
#include "engine/network/plan.hpp"
#include "kernlap/scope.hpp"

namespace kernlap::network {
namespace {

std::string key_of(const Tensor& answer) {
  return {reinterpret_cast<const char*>(answer.bytes().data()), answer.bytes().size()};
}

class StagedRun {
 public:
  StagedRun(Plan& plan, Workshop& workshop, std::uint64_t scope) : plan_(plan), workshop_(workshop), scope_(scope) {}

  Started run(const std::vector<Bound>& inputs) && {
    if (is_over_budget()) {
      plan_.first->forget_followers();
      plan_.later_bytes = 0;
    }
    for (std::size_t index = 0; index < inputs.size(); ++index)
      carried_[plan_.first->compiled->inputs[index].name] = inputs[index].buffer;
    std::vector<Tensor> answers;
    for (answer_ = start(plan_.first); answer_;) {
      answers.push_back(*answer_);
      const auto known = last_->followers.find(key_of(*answer_));
      if (known != last_->followers.end()) {
        answer_ = start(known->second);
        continue;
      }
      const Planner& planner = *workshop_.planner;
      // With just the values that the first stage was planned with, it comes out the same.
      graph::Given given = given_by(planner.graph(), inputs);
      for (const Value& input : plan_.first->compiled->inputs) {
        if (!input.constant) given.values.erase(input.name);
      }
      planner.later_stages(given, answers, [&](Compiled stage) { return answer_ = start(adopt(std::move(stage))); });
    }
    return std::move(result_);
  }

 private:
  bool is_over_budget() const { return plan_.later_bytes > workshop_.target->limits.total / 8; }

  std::shared_ptr<Stage> adopt(Compiled stage) {
    constexpr std::size_t kHostBytesOfStep = 4096;
    const auto compiled = std::make_shared<const Compiled>(std::move(stage));
    auto fresh =
        std::make_shared<Stage>(compiled, std::make_unique<Executor>(*compiled, *workshop_.target, workshop_.lane));
    if (is_over_budget()) return fresh;
    plan_.later_bytes += fresh->executor->device_bytes() - compiled->recipe.constant_bytes +
                         (compiled->recipe.steps.size() + 1) * kHostBytesOfStep;
    return last_->followers[key_of(*answer_)] = fresh;
  }

  /// Gives what the stage reads back, or nothing for the last.
  std::optional<Tensor> start(std::shared_ptr<Stage> stage) {
    const Compiled& compiled = *stage->compiled;
    std::vector<Buffer> inputs;
    inputs.reserve(compiled.inputs.size());
    for (const Value& input : compiled.inputs) inputs.push_back(carried_[input.name]);
    const std::shared_ptr<const Bindings> bindings = stage->bind(std::move(inputs), workshop_);
    result_.stages.push_back(stage->compiled);
    // An earlier stage's rows are noted before they run, for the sake of their order.
    if (stage->is_undescribed_in(scope_)) note_layer_facts(compiled.asker ? compiled.rows : result_.rows());

    const std::vector<Event> events = stage->executor->start(bindings);
    done_.push_back(events.back());
    std::vector<Run::Output> outputs = stage->outputs(*bindings);
    last_ = std::move(stage);
    if (!compiled.asker) {
      for (std::size_t index = 0; index < outputs.size(); ++index) outputs[index].ready = events[index];
      result_.outputs = std::move(outputs);
      result_.done = when_all(done_);
      result_.keeps_outputs = bindings;
      if (last_->executor->needs_each_run_over()) result_.keeps_executor = last_;
      return {};
    }
    for (std::size_t index = 0; index < outputs.size(); ++index)
      carried_[compiled.outputs[index].name] = outputs[index].buffer;
    events.back().wait();
    const Scope scope(*compiled.asker);
    std::vector<std::byte> bytes(outputs.back().type.bytes());
    workshop_.lane->queue(0).read(outputs.back().buffer, bytes).wait();
    return graph::tensor_owning(outputs.back().type, std::move(bytes));
  }

  Plan& plan_;
  Workshop& workshop_;
  const std::uint64_t scope_;
  std::unordered_map<std::string, Buffer> carried_;  ///< The graph's inputs, and what the stages so far have left.
  std::shared_ptr<Stage> last_;
  std::optional<Tensor> answer_;
  std::vector<Event> done_;
  Started result_;
};

}  // namespace

Started run_in_stages(Plan& plan, Workshop& workshop, const std::vector<Bound>& inputs, std::uint64_t scope) {
  return StagedRun(plan, workshop, scope).run(inputs);
}

}  // namespace kernlap::network
