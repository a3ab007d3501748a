#include "engine/network/host_step.hpp"

#include <algorithm>

#include "engine/graph/layer.hpp"

namespace kernlap::network {
namespace {

/// Runs of a network with host steps do not overlap, and the network outlives them, so one set of bytes serves all.
class HostStep {
 public:
  HostStep(Step& step, Implementation implementation, std::shared_ptr<Scheduler> scheduler)
      : layer_(step.layer()), implementation_(std::move(implementation)), scheduler_(std::move(scheduler)) {
    for (const bool is_input : {true, false}) {
      const std::vector<Value>& values = is_input ? layer_.inputs : layer_.outputs;
      for (std::size_t index = 0; index < values.size(); ++index) {
        if (!values[index] || values[index].constant) continue;
        (is_input ? inputs_ : outputs_)
            .push_back({index, memory_.size(), std::vector<std::byte>(values[index].type.bytes())});
        memory_.push_back(is_input ? step.read(values[index]) : step.write(values[index]));
      }
    }
  }

  const std::vector<Step::Memory>& memory() const { return memory_; }

  Event start(const Queue& queue, const std::vector<Buffer>& buffers, const Queue::Events& after) {
    Queue::Events events = after;
    for (Staged& input : inputs_) events.push_back(queue.read(buffers[input.buffer], input.bytes, after));
    const Event computed = scheduler_->submit(layer_.type, [this] { compute(); }, events);
    events = {computed};
    for (const Staged& output : outputs_)
      events.push_back(queue.write(buffers[output.buffer], output.bytes, {computed}));
    return when_all(events);
  }

 private:
  struct Staged {
    std::size_t value;
    std::size_t buffer;
    std::vector<std::byte> bytes;
  };

  void compute() {
    try {
      for (const Staged& input : inputs_) {
        Value& value = layer_.inputs[input.value];
        value.constant = Tensor::of_bytes(value.type, input.bytes);
      }
      const std::vector<Tensor> results = implementation_.compute(layer_, *scheduler_);
      graph::check_results(layer_, results);
      for (Staged& output : outputs_) std::ranges::copy(results[output.value].bytes(), output.bytes.begin());
    } catch (...) {
      graph::rethrow_for(layer_);
    }
  }

  Layer layer_;
  Implementation implementation_;
  std::shared_ptr<Scheduler> scheduler_;
  std::vector<Step::Memory> memory_;
  std::vector<Staged> inputs_;
  std::vector<Staged> outputs_;
};

}  // namespace

void prepare_on_host(Step& step, const Implementation& implementation, std::shared_ptr<Scheduler> scheduler) {
  const auto host = std::make_shared<HostStep>(step, implementation, std::move(scheduler));
  step.execute(host->memory(), std::bind_front(&HostStep::start, host));
}

}  // namespace kernlap::network
