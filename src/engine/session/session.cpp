#include "engine/session/session.hpp"

#include <CL/cl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/status.hpp"
#include "engine/graph/input_types.hpp"
#include "engine/passes/resolve.hpp"
#include "kernlap/scope.hpp"

namespace kernlap::session {
namespace {

constinit std::atomic<pid_t> user_of_opencl{0};

bool may_decide_shapes(const Input& input) { return input.type.count() <= passes::kMostDecidingElements; }

Tensor tensor_of(const Input& input) {
  const std::span bytes(static_cast<const std::byte*>(input.host), input.type.bytes());
  // A network keeps only those.
  return may_decide_shapes(input) ? Tensor::of_bytes(input.type, bytes) : Tensor::sharing(input.type, bytes, nullptr);
}

void read_buffer(const Queue& queue, const Buffer& buffer, std::span<std::byte> target) {
  if (target.empty()) return;
  check_status(
      clEnqueueReadBuffer(queue.get(), buffer.get(), CL_TRUE, 0, target.size(), target.data(), 0, nullptr, nullptr),
      "read a buffer");
}

}  // namespace

bool is_forked() { return user_of_opencl != 0 && user_of_opencl != getpid(); }

void refuse_if_forked() {
  if (!is_forked()) return;
  throw Error(
      "this process was forked after its parent had used OpenCL, which drivers do not survive. Start workers "
      "afresh, as multiprocessing's 'spawn' does, or fork before making any network");
}

Device shared_device(std::string_view choice) {
  refuse_if_forked();
  static std::mutex mutex;
  // Never destroyed, because the driver may go first at exit.
  static auto& by_choice = *new std::map<std::string, Device, std::less<>>();
  const std::lock_guard lock(mutex);
  if (const auto known = by_choice.find(choice); known != by_choice.end()) return known->second;
  Device device = Device::select(choice);
  user_of_opencl = getpid();
  for (const auto& [other_choice, other] : by_choice) {
    if (other.get() == device.get()) device = other;
  }
  return by_choice.emplace(choice, device).first->second;
}

Session::Session(Graph graph, std::vector<Graph::Input> optional_inputs, Device device, const Options& options)
    : graph_(std::move(graph)),
      optional_inputs_(std::move(optional_inputs)),
      device_(std::move(device)),
      queue_(device_),
      tunes_(options.flag("tune")) {
  user_of_opencl = getpid();
  if (options.choice("precision", {"float32", "float16"}) == 1)
    graph_ = with_precision(std::move(graph_), DataType::float16);
}

std::vector<std::string> Session::take_warnings() {
  const std::unique_lock lock(compile_mutex_, std::try_to_lock);
  return lock ? std::exchange(warnings_, {}) : std::vector<std::string>();
}

std::set<std::string> Session::optional_among(std::span<const Input> inputs) const {
  std::set<std::string> optional;
  for (const Input& input : inputs) {
    if (std::ranges::count(graph_.inputs, input.name, &Graph::Input::name) > 0) continue;
    if (std::ranges::count(optional_inputs_, input.name, &Graph::Input::name) == 0) {
      std::vector<std::string> names(graph_.inputs.size());
      std::ranges::transform(graph_.inputs, names.begin(), &Graph::Input::name);
      throw Error(fmt::format("the network has no input named '{}'. It has: {}", input.name, fmt::join(names, ", ")));
    }
    optional.insert(input.name);
  }
  for (const Graph::Input& wanted : graph_.inputs) {
    if (std::ranges::count(inputs, wanted.name, &Input::name) != 1)
      throw Error(fmt::format("the input '{}' must be given, once", wanted.name));
  }
  return optional;
}

Network Session::compile(const Graph& graph, std::span<const Input> inputs, const Event& after,
                         CompileOptions options) const {
  std::vector<const Input*> unseen;
  for (const Input& input : inputs) {
    graph::check_input(*std::ranges::find(graph.inputs, input.name, &Graph::Input::name), input.type);
    if (may_decide_shapes(input) && !input.buffer) {
      options.values[input.name] = tensor_of(input);
      continue;
    }
    options.shapes[input.name] = input.type.shape;
    if (may_decide_shapes(input)) unseen.push_back(&input);
  }
  try {
    return {graph, device_, options, Registry::built_in(), Types::stored};
  } catch (const Error&) {
    if (unseen.empty()) throw;
  }
  // One of those may decide a shape. Only now is it worth waiting for them.
  after.wait();
  for (const Input* input : unseen) {
    std::vector<std::byte> bytes(input->type.bytes());
    read_buffer(queue_, input->buffer, bytes);
    options.values[input->name] = Tensor::of_bytes(input->type, bytes);
    options.shapes.erase(input->name);
  }
  return {graph, device_, options, Registry::built_in(), Types::stored};
}

Network Session::prepare(std::span<const Input> inputs, const Event& after, const std::function<bool()>& is_cancelled) {
  refuse_if_forked();
  const std::set<std::string> optional = optional_among(inputs);
  const auto check = [&](auto...) {
    if (is_cancelled && is_cancelled()) throw Error("compiling was cancelled");
  };
  std::unique_lock lock(compile_mutex_, std::try_to_lock);
  while (!lock && !lock.try_lock_for(std::chrono::milliseconds(50))) check();
  if (const auto known = networks_.find(optional); known != networks_.end()) return known->second;

  const Scope scope("(compiling)");
  Graph graph = graph_;
  for (const Graph::Input& input : optional_inputs_) {
    if (optional.contains(input.name) && graph.constants.erase(input.name) > 0) graph.inputs.push_back(input);
  }
  const Network network = compile(graph, inputs, after, {.tune = tunes_, .progress = check});
  warnings_.insert(warnings_.end(), network.warnings().begin(), network.warnings().end());
  return networks_.emplace(optional, network).first->second;
}

Run Session::run(std::span<const Input> inputs, const Event& after) {
  Network network = prepare(inputs, after);
  Network::Inputs on_host;
  // Only binding gives a buffer a shape.
  std::unique_lock lock(bind_mutex_, std::defer_lock);
  for (const Input& input : inputs) {
    if (input.buffer && !lock) lock.lock();
    input.buffer ? network.bind(input.name, input.buffer, input.type) : void(on_host[input.name] = tensor_of(input));
  }
  return network.run({after}, on_host);
}

void Session::read(const Run::Output& output, std::span<std::byte> target) const {
  refuse_if_forked();
  if (target.size() != output.type.bytes())
    throw Error(fmt::format("the output '{}' has {} bytes, not {}", output.name, output.type.bytes(), target.size()));
  output.ready.wait();
  read_buffer(queue_, output.buffer, target);
}

}  // namespace kernlap::session
