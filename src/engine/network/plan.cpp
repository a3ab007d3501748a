#include "engine/network/plan.hpp"

#include <algorithm>

#include "base/query.hpp"
#include "record/capture/library_interface.hpp"

namespace kernlap::network {

passes::Rows Started::rows() const {
  passes::Rows all;
  for (const auto& stage : stages) all.add(stage->rows);
  all.follow_fusions();
  return all;
}

Buffer Workshop::state(const Value& value) {
  const std::lock_guard lock(states_mutex);
  Buffer& buffer = states[{value.name, value.type.bytes()}];
  if (!buffer) buffer = target->device.allocate(value.type.bytes());
  return buffer;
}

std::shared_ptr<const Bindings> Stage::bind(std::vector<Buffer> inputs, Workshop& workshop) {
  constexpr std::size_t kMostSpares = 4;
  inputs.resize(compiled->inputs.size());
  for (std::size_t index = 0; index < inputs.size() && !compiled->states.empty(); ++index) {
    if (compiled->states.contains(compiled->inputs[index].name))
      inputs[index] = workshop.state(compiled->inputs[index]);
  }
  const auto is_ours_alone = [](const Buffer& buffer) {
    return capture::unrecorded(
               [&] { return query<cl_uint>(clGetMemObjectInfo, buffer.get(), CL_MEM_REFERENCE_COUNT); }) == 1;
  };
  const std::lock_guard lock(mutex_);
  auto free = std::ranges::find_if(spare_outputs_, [&](const auto& set) {
    return set.use_count() == 1 && std::ranges::all_of(*set, is_ours_alone);
  });
  if (free == spare_outputs_.end()) {
    if (spare_outputs_.size() == kMostSpares) spare_outputs_.pop_front();
    free = spare_outputs_.insert(spare_outputs_.end(),
                                 std::make_shared<const std::vector<Buffer>>(executor->allocate_kept()));
  }
  return std::make_shared<const Bindings>(Bindings{std::move(inputs), *free});
}

std::vector<Run::Output> Stage::outputs(const Bindings& bindings) const {
  std::vector<Run::Output> result;
  result.reserve(compiled->outputs.size());
  for (const Value& output : compiled->outputs)
    result.push_back({"", output.type, executor->buffer(compiled->recipe.outputs[result.size()].memory, bindings)});
  return result;
}

bool Stage::is_undescribed_in(std::uint64_t scope) {
  return capture::is_recording() && described_.insert(scope).second;
}

void Stage::forget_followers() {
  // A loop, because a chain of stages can be longer than the stack is deep.
  std::vector<std::shared_ptr<Stage>> doomed;
  const auto take_from = [&](Stage& stage) {
    for (auto& [answer, follower] : std::exchange(stage.followers, {})) doomed.push_back(std::move(follower));
  };
  for (take_from(*this); !doomed.empty();) {
    const std::shared_ptr<Stage> last = std::move(doomed.back());
    doomed.pop_back();
    take_from(*last);
  }
}

bool Plan::suits(const std::vector<Bound>& inputs) const {
  const std::vector<Value>& planned = first->compiled->inputs;
  return std::ranges::equal(
      inputs, std::span(planned).first(inputs.size()), [](const Bound& bound, const Value& input) {
        if (bound.type != input.type) return false;
        return !input.constant || input.constant->bytes().empty() ||
               (bound.contents && std::ranges::equal(bound.contents->bytes(), input.constant->bytes()));
      });
}

graph::Given given_by(const Graph& graph, const std::vector<Bound>& inputs) {
  graph::Given given{.may_lack_values = true};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    given.shapes[graph.inputs[index].name] = inputs[index].type.shape;
    if (inputs[index].contents) given.values[graph.inputs[index].name] = *inputs[index].contents;
  }
  return given;
}

}  // namespace kernlap::network
