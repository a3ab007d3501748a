#include "engine/network/host_step.hpp"

#include <algorithm>

#include "engine/graph/elements.hpp"
#include "engine/graph/layer.hpp"

namespace kernlap::network {
namespace {

/// A network outlives its runs that have host steps. Its clones share this, so each run has bytes of its own.
class HostStep {
 public:
  HostStep(Step& step, Implementation implementation, std::shared_ptr<Scheduler> scheduler)
      : layer_(step.layer()), implementation_(std::move(implementation)), scheduler_(std::move(scheduler)) {
    for (const bool is_input : {true, false}) {
      const std::vector<Value>& values = is_input ? layer_.inputs : layer_.outputs;
      for (std::size_t index = 0; index < values.size(); ++index) {
        if (!values[index] || values[index].constant) continue;
        (is_input ? inputs_ : outputs_).push_back({index, memory_.size()});
        sizes_.push_back(values[index].type.bytes());
        memory_.push_back(is_input ? step.read(values[index]) : step.write(values[index]));
      }
    }
  }

  const std::vector<Step::Memory>& memory() const { return memory_; }

  Event start(const Queue& queue, const std::vector<Buffer>& buffers, const Queue::Events& after) const {
    const auto bytes = std::make_shared<Bytes>();
    for (const std::size_t size : sizes_) bytes->emplace_back(size);
    Queue::Events events = after;
    for (const Staged& input : inputs_)
      events.push_back(queue.read(buffers[input.buffer], (*bytes)[input.buffer], after));
    const Event computed = scheduler_->submit(layer_.type, [this, bytes] { compute(*bytes); }, events);
    events = {computed};
    for (const Staged& output : outputs_)
      events.push_back(queue.write(buffers[output.buffer], (*bytes)[output.buffer], {computed}));
    Event done = when_all(events);
    done.on_done([bytes](Event::State) {});
    return done;
  }

 private:
  using Bytes = std::vector<std::vector<std::byte>>;  ///< For each buffer.
  struct Staged {
    std::size_t value;
    std::size_t buffer;
  };

  void compute(Bytes& bytes) const {
    try {
      Layer layer = layer_;
      for (const Staged& input : inputs_) {
        Value& value = layer.inputs[input.value];
        value.constant = graph::tensor_owning(value.type, std::move(bytes[input.buffer]));
      }
      const std::vector<Tensor> results = implementation_.compute(layer, *scheduler_);
      graph::check_results(layer, results);
      for (const Staged& output : outputs_)
        std::ranges::copy(results[output.value].bytes(), bytes[output.buffer].begin());
    } catch (...) {
      graph::rethrow_for(layer_);
    }
  }

  Layer layer_;
  Implementation implementation_;
  std::shared_ptr<Scheduler> scheduler_;
  std::vector<Step::Memory> memory_;
  std::vector<std::size_t> sizes_;
  std::vector<Staged> inputs_;
  std::vector<Staged> outputs_;
};

}  // namespace

void prepare_on_host(Step& step, const Implementation& implementation, std::shared_ptr<Scheduler> scheduler) {
  const auto host = std::make_shared<HostStep>(step, implementation, std::move(scheduler));
  step.execute(host->memory(), std::bind_front(&HostStep::start, host));
}

}  // namespace kernlap::network
