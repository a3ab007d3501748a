#include "engine/network/executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/status.hpp"
#include "base/text.hpp"
#include "kernlap/scope.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/sync/event_core.hpp"

namespace kernlap::network {

using Kind = Recipe::Place::Kind;

Executor::Executor(const Compiled& compiled, const Target& target, std::shared_ptr<Lane> lane)
    : recipe_(compiled.recipe),
      device_(target.device),
      lane_(std::move(lane)),
      schedule_(graph::make_schedule(recipe_.flow, lane_->size)),
      faults_(std::make_shared<const std::vector<Recipe::Fault>>(recipe_.faults)) {
  graph::verify(recipe_.flow, schedule_);
  device_bytes_ = std::accumulate(schedule_.buffer_bytes.begin(), schedule_.buffer_bytes.end(), recipe_.constant_bytes);
  target.check_fits(std::accumulate(recipe_.input_bytes.begin(), recipe_.input_bytes.end(), device_bytes_));
  allocate_buffers();
  cut_into_segments();
  for (Segment& segment : segments_) add_chains(segment, target);
}

void Executor::allocate_buffers() {
  for (std::size_t tensor = 0; tensor < recipe_.flow.tensors.size(); ++tensor) {
    if (recipe_.flow.tensors[tensor].is_kept)
      kept_position_.emplace(schedule_.buffer_of[tensor], kept_position_.size());
  }
  for (const std::size_t bytes : schedule_.buffer_bytes)
    buffers_.push_back(kept_position_.contains(buffers_.size()) ? Buffer() : device_.allocate(bytes));
  for (const std::size_t count : recipe_.counters) {
    const std::vector<cl_int> zeros(count);
    counters_.push_back(count > 0 ? device_.allocate(count * sizeof(cl_int), zeros.data()) : Buffer());
  }
}

std::vector<Buffer> Executor::allocate_kept() const {
  std::vector<Buffer> kept(kept_position_.size());
  for (const auto& [buffer, position] : kept_position_)
    kept[position] = device_.allocate(schedule_.buffer_bytes[buffer]);
  return kept;
}

bool Executor::is_bound(Step::Memory memory) const {
  const auto [kind, index] = recipe_.places[memory.detail];
  return kind == Kind::input || kind == Kind::run_number ||
         (kind == Kind::tensor && recipe_.flow.tensors[index].is_kept);
}

const Buffer& Executor::buffer(Step::Memory memory, const Bindings& bindings) const {
  const auto [kind, index] = recipe_.places[memory.detail];
  if (kind == Kind::input) return bindings.inputs[index];
  if (kind == Kind::fault_record) return lane_->fault_record;
  if (kind == Kind::counters) return counters_[index];
  if (kind == Kind::constant) return recipe_.constants[index];
  const std::size_t buffer = schedule_.buffer_of[index];
  return buffers_[buffer] ? buffers_[buffer] : (*bindings.kept)[kept_position_.at(buffer)];
}

Executor::Command Executor::prepare(const Recipe::Work& step, const Recipe::Launch& launch,
                                    const Program& program) const {
  Command command{&step, nullptr, &launch, step.name};
  try {
    command.kernel = Handle<cl_kernel>::retain(Kernel(program, launch.kernel).get());
    command.range = PackedRange(command.launch->range);
    const Bindings none;
    for (std::uint32_t index = 0; index < command.launch->arguments.size(); ++index) {
      const auto& argument = command.launch->arguments[index];
      const auto* memory = std::get_if<Step::Memory>(&argument);
      if (memory != nullptr && is_bound(*memory)) {
        command.bound_arguments.emplace_back(index, *memory);
      } else {
        (memory != nullptr ? Argument(buffer(*memory, none)) : std::get<Argument>(argument))
            .set(command.kernel.get(), index);
      }
    }
  } catch (const Error& error) {
    throw Error(fmt::format("node '{}': {}", step.name, error.what()));
  }
  return command;
}

void Executor::cut_into_segments() {
  std::vector<bool> is_awaited(recipe_.steps.size());
  for (const std::vector<std::size_t>& waits : schedule_.waits) {
    for (const std::size_t step : waits) is_awaited[step] = true;
  }
  for (const Recipe::Output& output : recipe_.outputs) {
    for (const std::size_t step : output.after) is_awaited[step] = true;
  }

  std::vector<std::optional<std::size_t>> latest(lane_->size);
  std::vector<bool> is_open(lane_->size);
  for (std::size_t step = 0; step < recipe_.steps.size(); ++step) {
    const std::size_t queue = schedule_.queue_of[step];
    std::vector<std::size_t> waits;
    for (const std::size_t awaited : schedule_.waits[step]) waits.push_back(last_segment_[awaited]);
    for (const auto& source : recipe_.steps[step].commands) {
      const bool is_call = std::holds_alternative<Recipe::Call>(source);
      if (is_call || !is_open[queue] || !waits.empty()) {
        // A call may use other queues or the host, so the queue's own order does not reach into it or out of it.
        if (latest[queue] && (is_call || segments_[*latest[queue]].commands.front().call != nullptr))
          waits.push_back(*latest[queue]);
        latest[queue] = segments_.size();
        segments_.push_back({queue, std::exchange(waits, {})});
      }
      const Recipe::Work& work = recipe_.steps[step];
      const auto* launch = std::get_if<Recipe::Launch>(&source);
      segments_[*latest[queue]].commands.push_back(
          is_call ? Command{&work, &std::get<Recipe::Call>(source)}
                  : prepare(work, *launch, recipe_.programs[launch->program].program));
      is_open[queue] = !is_call;
      has_calls_ |= is_call;
    }
    if (is_awaited[step]) is_open[queue] = false;
    last_segment_.push_back(*latest[queue]);
  }
}

void Executor::add_chains(Segment& segment, const Target& target) {
  if (target.linked.empty()) return;
  std::vector<const Recipe::Launch*> launches(segment.commands.size());
  std::ranges::transform(segment.commands, launches.begin(), &Command::launch);
  for (std::size_t next = 0; next < launches.size();) {
    const Command& first = segment.commands[next];
    std::optional<Chain> made = chain_of(std::span(launches).subspan(next), recipe_, target);
    const Chain* chain = made ? &chains_.emplace_back(std::move(*made)) : nullptr;
    segment.chained.push_back(chain != nullptr ? prepare(*first.step, chain->launch, chain->program) : first);
    next += chain != nullptr ? chain->length : 1;
  }
}

void Executor::launch_all(cl_command_queue queue, const std::vector<Command>& commands, const Bindings& bindings,
                          std::span<const cl_event> waits, Handle<cl_event>* first, cl_event* last) const {
  for (auto command = commands.begin(); command != commands.end();) {
    const Recipe::Work* step = command->step;
    const Scope scope(command->step_name);
    for (; command != commands.end() && (command->step == step || command->step_name == step->name); ++command) {
      for (const auto& [index, memory] : command->bound_arguments) {
        const bool is_number = recipe_.places[memory.detail].kind == Kind::run_number;
        (is_number ? Argument(lane_->run_number()) : Argument(buffer(memory, bindings)))
            .set(command->kernel.get(), index);
      }
      cl_event first_event = nullptr;
      cl_event* event = command + 1 == commands.end() ? last : nullptr;
      if (first != nullptr && command == commands.begin()) event = &first_event;
      const cl_int status = command->range.enqueue(queue, command->kernel.get(), std::exchange(waits, {}), event);
      if (first_event != nullptr) *first = Handle<cl_event>::adopt(first_event);
      if (status != CL_SUCCESS)
        throw Error(fmt::format("{} of node '{}': {}", command->launch->kernel, step->name, describe_status(status)));
    }
  }
}

Event Executor::start_call(const Command& command, const Queue& queue, const Bindings& bindings,
                           const Queue::Events& after) const {
  const Scope scope(command.step->name);
  Queue::Events events = after;
  try {
    std::vector<Buffer> buffers;
    buffers.reserve(command.call->memory.size());
    for (const Step::Memory memory : command.call->memory) buffers.push_back(buffer(memory, bindings));
    events.push_back(command.call->action(queue, buffers, after));
  } catch (...) {
    events.push_back(
        detail::EventCore::make_failed(fmt::format("node '{}': {}", command.step->name, describe_current_exception())));
  }
  return when_all(events);
}

std::vector<Event> Executor::start(const std::shared_ptr<const Bindings>& bindings) {
  const Queue::Events earlier = lane_->begin_run();
  std::vector<Event> events;
  std::vector<Event> timed_events;  // The same, with intervals that cover each whole segment.
  std::vector<bool> has_begun(lane_->size);
  for (const Segment& segment : segments_) {
    Queue::Events after = has_begun[segment.queue] ? Queue::Events() : earlier;
    has_begun[segment.queue] = true;
    for (const std::size_t awaited : segment.waits) after.push_back(events[awaited]);
    const Queue& queue = lane_->queue(segment.queue);
    const auto& commands = segment.chained.empty() || capture::is_recording() ? segment.commands : segment.chained;
    const auto first_event = lane_->is_timed && commands.size() > 1 ? std::make_shared<Handle<cl_event>>() : nullptr;
    const auto launch = [this, &commands, bindings, first_event](cl_command_queue target, std::uint32_t count,
                                                                 const cl_event* waits, cl_event* event) {
      launch_all(target, commands, *bindings, {waits, count}, first_event.get(), event);
      return CL_SUCCESS;
    };
    const Command& first = segment.commands.front();
    events.push_back(first.call != nullptr
                         ? start_call(first, queue, *bindings, after)
                         : queue.enqueue(fmt::format("the kernels up to node '{}'", segment.commands.back().step->name),
                                         launch, after));
    timed_events.push_back(first_event ? detail::EventCore::make_stretch(first_event, events.back()) : events.back());
  }

  std::vector<Event> results;
  for (const Recipe::Output& output : recipe_.outputs) {
    Queue::Events writers;
    for (const std::size_t step : output.after) writers.push_back(timed_events[last_segment_[step]]);
    results.push_back(when_all(writers));
  }
  results.push_back(when_all(timed_events));
  if (!faults_->empty()) results = lane_->checked(std::move(results), faults_);

  // Only behind a call can a queue meet a failure later than this.
  const auto has_failed = [](const Event& event) {
    const detail::EventCore* core = detail::EventCore::of(event);
    return core != nullptr && core->state() == Event::State::failed;
  };
  lane_->end_run(results.back(), has_calls_ || std::ranges::any_of(events, has_failed));
  return results;
}

}  // namespace kernlap::network
