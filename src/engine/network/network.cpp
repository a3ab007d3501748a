#include "kernlap/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/backlog.hpp"
#include "base/query.hpp"
#include "engine/network/executor.hpp"
#include "engine/network/layer_facts.hpp"
#include "engine/network/queue_trial.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "runtime/sync/run_queue.hpp"

namespace kernlap {

using network::Bindings;

struct Run::Shared {
  Device device;
  std::shared_ptr<const Bindings> bindings;
};

struct Network::Shared : std::enable_shared_from_this<Shared> {
  struct Request {
    std::shared_ptr<const Bindings> bindings;
    std::uint64_t scope = 0;
    std::vector<DeferredEvent> events;  ///< As Executor::start gives them.
  };

  Shared(const Graph& graph, const Device& target, const CompileOptions& options, const Registry& registry)
      : device(target),
        compiled(network::compile(graph, device, options, registry)),
        executor(options.queues > 0 ? std::make_unique<network::Executor>(compiled, device, options.queues,
                                                                          network::networks_are_timed)
                                    : network::fastest_executor(compiled, device)),
        inputs(compiled.inputs.size()) {}

  std::size_t input_of_type(std::string_view name, const TensorType& type) const {
    const std::size_t index = graph::find_input(compiled.inputs, name);
    const TensorType& wanted = compiled.inputs[index].type;
    if (type != wanted)
      throw Error(fmt::format("the input '{}' is {}, but was given as {}", name, wanted.text(), type.text()));
    return index;
  }

  /// None for an input that is compiled in.
  Buffer buffer_for(std::size_t index, const Tensor& value) const {
    const std::optional<Tensor>& fixed =
        compiled.inputs[input_of_type(compiled.inputs[index].name, value.type())].constant;
    if (fixed && std::ranges::equal(fixed->bytes(), value.bytes())) return {};
    return buffer_for(index, device.allocate(value.bytes().size(), value.bytes().data()));
  }

  Buffer buffer_for(std::size_t index, const Buffer& buffer) const {
    const auto& [name, type, fixed] = compiled.inputs[index];
    if (type.count() == 0) return {};
    if (fixed)
      throw Error(fmt::format("the input '{}' decides a shape. To change it, compile the network again", name));
    if (!buffer || query<cl_context>(clGetMemObjectInfo, buffer.get(), CL_MEM_CONTEXT) != device.context())
      throw Error(fmt::format("the buffer for the input '{}' is not one of the network's context", name));
    if (const auto bytes = query<std::size_t>(clGetMemObjectInfo, buffer.get(), CL_MEM_SIZE); bytes < type.bytes())
      throw Error(fmt::format("the input '{}' needs {} bytes, but its buffer has {}", name, type.bytes(), bytes));
    return buffer;
  }

  /// Outputs' buffers that no run and no caller holds. Needs the lock.
  std::shared_ptr<const std::vector<Buffer>> free_outputs() {
    constexpr std::size_t kMostSpares = 4;
    const auto is_ours_alone = [](const Buffer& buffer) {
      return capture::unrecorded(
                 [&] { return query<cl_uint>(clGetMemObjectInfo, buffer.get(), CL_MEM_REFERENCE_COUNT); }) == 1;
    };
    for (const auto& set : spare_outputs) {
      if (set.use_count() == 1 && std::ranges::all_of(*set, is_ours_alone)) return set;
    }
    if (spare_outputs.size() == kMostSpares) spare_outputs.pop_front();
    return spare_outputs.emplace_back(std::make_shared<const std::vector<Buffer>>(executor->allocate_kept()));
  }

  void admit(std::shared_ptr<Request> request) {
    std::unique_lock lock(mutex);
    line.push_back(std::move(request));
    if (std::exchange(busy, true)) return;
    lock.unlock();
    start_those_in_line();
  }

  /// For the thread that set `busy`, or the handler that it left behind.
  void start_those_in_line() {
    const detail::HoldJobs jobs;  // A run's handler may wait for the run behind it.
    for (;;) {
      std::unique_lock lock(mutex);
      busy = !line.empty();
      if (!busy) return;
      const std::shared_ptr<Request> request = std::move(line.front());
      line.pop_front();
      lock.unlock();

      const Scope scope = ScopeStack::resume(request->scope);
      if (capture::is_recording() && described.insert(request->scope).second)
        network::note_layer_facts(compiled.layers);
      const std::vector<Event> events = executor->start(request->bindings);
      --backlog::waiting;
      for (std::size_t index = 0; index < events.size(); ++index) request->events[index].attach(events[index]);
      if (executor->needs_each_run_over() && events.back().state() == Event::State::pending)
        return events.back().on_done([self = shared_from_this()](Event::State) { self->start_those_in_line(); });
    }
  }

  const Device device;
  const network::Compiled compiled;
  const std::unique_ptr<network::Executor> executor;
  std::set<std::uint64_t> described;  ///< The scopes in which the layers' facts have been noted.

  std::mutex mutex;
  std::vector<Buffer> inputs;
  std::deque<std::shared_ptr<const std::vector<Buffer>>> spare_outputs;
  std::deque<std::shared_ptr<Request>> line;  ///< Runs whose gates have opened.
  bool busy = false;
};

Network::Network(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry)
    : shared_(std::make_shared<Shared>(graph, device, options, registry)) {
  for (const auto& [name, value] : options.values) bind(name, value);
}

const std::vector<Value>& Network::inputs() const { return shared_->compiled.inputs; }
const std::vector<Value>& Network::outputs() const { return shared_->compiled.outputs; }
const std::vector<LayerInfo>& Network::layers() const { return shared_->compiled.layers; }
const std::vector<std::string>& Network::warnings() const { return shared_->compiled.warnings; }
unsigned Network::queue_count() const { return static_cast<unsigned>(shared_->executor->queue_count()); }
std::size_t Network::device_bytes() const { return shared_->executor->device_bytes(); }

void Network::bind(std::string_view name, const Tensor& value) {
  const std::size_t index = shared_->input_of_type(name, value.type());
  Buffer buffer = shared_->buffer_for(index, value);
  const std::lock_guard lock(shared_->mutex);
  std::swap(shared_->inputs[index], buffer);
}

void Network::bind(std::string_view name, Buffer buffer, const TensorType& type) {
  const std::size_t index = shared_->input_of_type(name, type);
  buffer = shared_->buffer_for(index, buffer);
  const std::lock_guard lock(shared_->mutex);
  std::swap(shared_->inputs[index], buffer);
}

Run Network::run(const std::vector<Event>& after, const Inputs& inputs) {
  std::unique_lock lock(shared_->mutex);
  const auto bindings = std::make_shared<Bindings>(Bindings{shared_->inputs, shared_->free_outputs()});
  lock.unlock();
  const std::vector<Value>& wanted = shared_->compiled.inputs;
  for (const auto& [name, given] : inputs) {
    const std::size_t index = graph::find_input(wanted, name);
    bindings->inputs[index] = std::visit([&](const auto& value) { return shared_->buffer_for(index, value); }, given);
  }
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (!wanted[index].constant && !bindings->inputs[index])
      throw Error(fmt::format("the input '{}' is not bound. Call Network::bind first", wanted[index].name));
  }

  const auto request = std::make_shared<Shared::Request>(
      Shared::Request{bindings, ScopeStack::current(), std::vector<DeferredEvent>(outputs().size() + 1)});
  Run run;
  run.shared_ = std::make_shared<Run::Shared>(Run::Shared{shared_->device, bindings});
  run.done_ = request->events.back().event();
  for (std::size_t index = 0; index < outputs().size(); ++index) {
    const Buffer& buffer = shared_->executor->buffer(shared_->compiled.recipe.outputs[index].memory, *bindings);
    run.outputs_.push_back({outputs()[index].name, outputs()[index].type, buffer, request->events[index].event()});
  }

  const Event gate = when_all(after);
  ++backlog::waiting;
  gate.on_done([self = shared_, request, gate](Event::State outcome) {
    if (outcome == Event::State::complete) return self->admit(request);
    --backlog::waiting;
    ++backlog::dropped;
    for (DeferredEvent& event : request->events) event.fail(gate.error());
  });
  return run;
}

const Run::Output& Run::output(std::string_view name) const {
  const auto found = std::ranges::find(outputs_, name, &Output::name);
  if (found == outputs_.end()) throw Error(fmt::format("the network has no output named '{}'", name));
  return *found;
}

Tensor Run::read(std::string_view name) const {
  const Output& wanted = output(name);
  wanted.ready.wait();
  std::vector<std::byte> bytes(wanted.type.bytes());
  // On a queue of its own, so that it does not wait for later runs.
  if (!bytes.empty()) Queue(shared_->device).read(wanted.buffer, bytes).wait();
  return Tensor::of_bytes(wanted.type, bytes);
}

}  // namespace kernlap
