#include "kernlap/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "base/backlog.hpp"
#include "base/query.hpp"
#include "base/text.hpp"
#include "engine/network/layer_facts.hpp"
#include "engine/network/run.hpp"
#include "engine/network/trial.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "runtime/sync/run_queue.hpp"

namespace kernlap {

using network::Bound;
using network::Compiled;
using network::Description;
using network::Plan;

namespace {

std::shared_ptr<const Description> describe(const Graph& graph, Compiled first) {
  Description description{std::make_shared<const Compiled>(std::move(first))};
  const Compiled& compiled = *description.compiled;
  description.inputs.assign(compiled.inputs.begin(), compiled.inputs.begin() + std::ssize(graph.inputs));
  for (const std::string& name : graph.outputs)
    description.outputs.push_back(
        {name, compiled.asker ? Tensor().type() : compiled.outputs[description.outputs.size()].type});
  description.layers.assign(compiled.rows.all().begin(), compiled.rows.all().end());
  return std::make_shared<const Description>(std::move(description));
}

}  // namespace

struct Network::Shared : std::enable_shared_from_this<Shared> {
  struct Request {
    std::shared_ptr<Plan> plan;
    std::uint64_t scope = 0;
    std::shared_ptr<const network::Bindings> bindings = {};
    /// As Executor::start gives them. For a run in stages, only the last, after Run::Shared::shaped.
    std::vector<DeferredEvent> events = {};

    // For a run in stages.
    std::vector<Bound> inputs = {};
    std::shared_ptr<Run::Shared> run = {};
  };

  Shared(std::shared_ptr<network::Target> target, std::shared_ptr<const network::Planner> planner,
         std::shared_ptr<const Description> about, std::size_t queues)
      : description(std::move(about)), workshop{std::move(target), std::move(planner)} {
    const Compiled& compiled = *description->compiled;
    auto executor = queues > 0 ? network::executor_with(queues, compiled, *workshop.target)
                               : network::fastest_executor(compiled, *workshop.target);
    workshop.lane = executor->lane();
    first_plan =
        std::make_shared<Plan>(Plan{std::make_shared<network::Stage>(description->compiled, std::move(executor))});
    for (const Value& input : description->inputs) inputs.push_back({input.type});
  }

  void check_type(std::size_t index, const TensorType& type) const {
    const Value& input = description->inputs[index];
    if (type == input.type) return;
    if (type.data != input.type.data) graph::check_input({input.name, input.type.data}, type);
    if (workshop.planner) return graph::check_input(workshop.planner->graph().inputs[index], type);
    throw Error(fmt::format("the input '{}' is {}, but was given as {}", input.name, input.type.text(), type.text()));
  }

  Bound bound(std::size_t index, const Tensor& value) const {
    check_type(index, value.type());
    const std::span<const std::byte> bytes = value.bytes();
    return {value.type(), bytes.empty() ? Buffer() : workshop.target->device.allocate(bytes.size(), bytes.data()),
            value.type().count() <= passes::kMostDecidingElements ? std::optional(value) : std::nullopt};
  }

  Bound bound(std::size_t index, const Buffer& buffer, const TensorType& type) const {
    check_type(index, type);
    const std::string& name = description->inputs[index].name;
    if (type.count() == 0) return {type};
    if (!buffer ||
        query<cl_context>(clGetMemObjectInfo, buffer.get(), CL_MEM_CONTEXT) != workshop.target->device.context())
      throw Error(fmt::format("the buffer for the input '{}' is not one of the network's context", name));
    if (const auto bytes = query<std::size_t>(clGetMemObjectInfo, buffer.get(), CL_MEM_SIZE); bytes < type.bytes())
      throw Error(fmt::format("the input '{}' needs {} bytes, but its buffer has {}", name, type.bytes(), bytes));
    return {type, buffer};
  }

  void bind(std::size_t index, Bound input) {
    const std::lock_guard lock(mutex);
    std::swap(inputs[index], input);
  }

  /// Besides the first, it keeps the plans that were used last, while their own buffers fit an eighth of the device.
  std::shared_ptr<Plan> plan_for(const std::vector<Bound>& given) {
    constexpr std::size_t kMostPlans = 16;
    if (first_plan->suits(given)) return first_plan;
    const std::lock_guard lock(plans_mutex);
    const auto known = std::ranges::find_if(other_plans, [&](const auto& plan) { return plan->suits(given); });
    if (known != other_plans.end()) {
      other_plans.splice(other_plans.begin(), other_plans, known);
      return other_plans.front();
    }
    const auto compiled = std::make_shared<const Compiled>(
        workshop.planner->first_stage(network::given_by(workshop.planner->graph(), given)));
    auto executor = std::make_unique<network::Executor>(*compiled, *workshop.target, workshop.lane);
    std::size_t bytes = 0;
    std::size_t count = 0;
    std::erase_if(other_plans, [&](const auto& plan) {
      bytes += plan->first->executor->device_bytes() - plan->first->compiled->recipe.constant_bytes;
      return ++count >= kMostPlans || bytes > workshop.target->limits.total / 8;
    });
    return other_plans.emplace_front(
        std::make_shared<Plan>(Plan{std::make_shared<network::Stage>(compiled, std::move(executor))}));
  }

  void name_outputs(std::vector<Run::Output>& outputs) const {
    for (std::size_t index = 0; index < outputs.size(); ++index) outputs[index].name = description->outputs[index].name;
  }

  void admit(std::shared_ptr<Request> request) {
    std::unique_lock lock(mutex);
    line.push_back(std::move(request));
    if (std::exchange(busy, true)) return;
    lock.unlock();
    start_those_in_line();
  }

  /// Gives an event for it all, and what must live until then, if the next run must wait for that.
  std::pair<Event, std::shared_ptr<const void>> start(Request& request) {
    const std::shared_ptr<network::Stage>& stage = request.plan->first;
    if (request.run) return start_in_stages(request);
    if (stage->is_undescribed_in(request.scope)) network::note_layer_facts(stage->compiled->rows);
    const std::vector<Event> events = stage->executor->start(request.bindings);
    for (std::size_t index = 0; index < events.size(); ++index) request.events[index].attach(events[index]);
    return {events.back(), stage->executor->needs_each_run_over() ? stage : nullptr};
  }

  std::pair<Event, std::shared_ptr<const void>> start_in_stages(Request& request) try {
    network::Started& started = request.run->started =
        network::run_in_stages(*request.plan, workshop, request.inputs, request.scope);
    name_outputs(started.outputs);
    std::pair result(started.done, std::move(started.keeps_executor));
    request.events.front().attach(Event());
    request.events.back().attach(result.first);
    return result;
  } catch (...) {
    for (DeferredEvent& event : request.events) event.fail(describe_current_exception());
    return {};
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
      const auto [done, in_use] = start(*request);
      --backlog::waiting;
      if (in_use && done.state() == Event::State::pending)
        return done.on_done([self = shared_from_this(), kept = in_use](Event::State) { self->start_those_in_line(); });
    }
  }

  const std::shared_ptr<const Description> description;
  network::Workshop workshop;
  std::shared_ptr<Plan> first_plan;

  std::mutex plans_mutex;
  std::list<std::shared_ptr<Plan>> other_plans;  ///< The latest used first.

  std::mutex mutex;
  std::vector<Bound> inputs;
  std::deque<std::shared_ptr<Request>> line;  ///< Runs whose gates have opened.
  bool busy = false;
};

Network::Network(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry)
    : Network(graph, device, options, registry, Types::widened) {}

Network::Network(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry,
                 Types types) {
  const auto target = std::make_shared<network::Target>(device, options.form);
  auto planner = std::make_shared<const network::Planner>(graph, target, options, registry, types);
  Compiled first = planner->compile_first(options);
  network::drop_chains_if_slower(first, *target);
  const bool is_only_plan =
      passes::variation_of(graph) == ops::Variation::none && !first.asker &&
      std::ranges::none_of(first.inputs, [](const Value& input) { return input.constant.has_value(); });
  if (is_only_plan) {  // The host's copies of the weights can go.
    planner.reset();
    first.held.clear();
  }
  shared_ = std::make_shared<Shared>(target, planner, describe(graph, std::move(first)), options.queues);
  for (const auto& [name, value] : options.values) bind(name, value);
}

Network Network::clone() const {
  Network other;
  other.shared_ = std::make_shared<Shared>(shared_->workshop.target, shared_->workshop.planner, shared_->description,
                                           queue_count());
  return other;
}

const std::vector<Value>& Network::inputs() const { return shared_->description->inputs; }
const std::vector<Value>& Network::outputs() const { return shared_->description->outputs; }
const std::vector<LayerInfo>& Network::layers() const { return shared_->description->layers; }
const std::vector<std::string>& Network::warnings() const { return shared_->description->compiled->warnings; }
unsigned Network::queue_count() const { return static_cast<unsigned>(shared_->workshop.lane->size); }
std::size_t Network::device_bytes() const { return shared_->first_plan->first->executor->device_bytes(); }

void Network::bind(std::string_view name, const Tensor& value) {
  const std::size_t index = graph::find_input(inputs(), name);
  shared_->bind(index, shared_->bound(index, value));
}

void Network::bind(std::string_view name, Buffer buffer, const TensorType& type) {
  const std::size_t index = graph::find_input(inputs(), name);
  shared_->bind(index, shared_->bound(index, buffer, type));
}

Run Network::run(const std::vector<Event>& after, const Inputs& inputs) {
  std::unique_lock lock(shared_->mutex);
  std::vector<Bound> given = shared_->inputs;
  lock.unlock();
  const std::vector<Value>& wanted = shared_->description->inputs;
  for (const auto& [name, value] : inputs) {
    const std::size_t index = graph::find_input(wanted, name);
    const auto* tensor = std::get_if<Tensor>(&value);
    given[index] = tensor != nullptr ? shared_->bound(index, *tensor)
                                     : shared_->bound(index, std::get<Buffer>(value), given[index].type);
  }
  std::vector<Buffer> buffers;
  buffers.reserve(given.size());
  for (const Bound& input : given) {
    if (!input.buffer && input.type.count() > 0)
      throw Error(fmt::format("the input '{}' is not bound. Call Network::bind first", wanted[buffers.size()].name));
    buffers.push_back(input.buffer);
  }

  const auto request =
      std::make_shared<Shared::Request>(Shared::Request{shared_->plan_for(given), ScopeStack::current()});
  network::Stage& stage = *request->plan->first;
  Run run;
  run.shared_ = std::make_shared<Run::Shared>(Run::Shared{shared_->workshop.target->device});
  if (stage.compiled->asker) {
    request->events.resize(2);
    request->inputs = std::move(given);
    request->run = run.shared_;
    run.shared_->shaped = request->events.front().event();
  } else {
    request->events.resize(outputs().size() + 1);
    run.shared_->started.keeps_outputs = request->bindings = stage.bind(std::move(buffers), shared_->workshop);
    run.shared_->started.stages = {stage.compiled};
    run.outputs_ = stage.outputs(*request->bindings);
    shared_->name_outputs(run.outputs_);
    for (std::size_t index = 0; index < outputs().size(); ++index)
      run.outputs_[index].ready = request->events[index].event();
  }
  run.done_ = request->events.back().event();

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

}  // namespace kernlap
