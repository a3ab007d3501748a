// Written for release 1.0.0, and built with its headers when it was written. It must go on building and printing the
// same, so never edit it: add a program beside it for a later release.
#include <kernlap/kernlap.h>

#include <array>
#include <atomic>
#include <iostream>
#include <kernlap/kernlap.hpp>

namespace {

using namespace kernlap;
using namespace std::chrono_literals;

struct Stops final : Instrument {
  std::string name() const override { return "stops"; }
  void stop() override { ++count; }
  std::vector<Measurement> measurements() const override { return {{"stops", count, "stops"}}; }
  double count = 0;
};

struct OneThread final : Scheduler {
  ~OneThread() override { close(); }
  unsigned thread_count() const override { return 1; }
  void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
    for (std::size_t index = 0; index < count; ++index) piece(index);
  }
  void post(std::function<void()> job) override { job(); }
};

void use_events() {
  UserEvent user;
  DeferredEvent deferred;
  const Event all = when_all({user.event(), deferred.event(), UserEvent::born_set().event()});
  std::cout << "pending " << (all.state() == Event::State::pending && !all.wait_for(0ns)) << '\n';
  deferred.attach(user.event());
  user.set();
  all.wait();
  UserEvent failing;
  failing.fail("reason");
  std::cout << "failure " << (failing.event().error().find("reason") != std::string::npos) << '\n';

  kernlap_event* event = kernlap_event_create();
  std::cout << "c " << kernlap_event_wait_for(event, 0);
  std::cout << kernlap_event_set(event);
  std::cout << kernlap_event_wait(event) << '\n';
  kernlap_event_release(event);
}

void use_schedulers() {
  OneThread own;
  std::atomic<std::size_t> items = 0;
  own.parallel_for("loop", 10, [&](std::size_t begin, std::size_t end) { items += end - begin; }, Split::dynamic(3));
  make_inline_scheduler()->run("tag", {[&] { ++items; }});
  own.submit("task", [&] { ++items; }).wait();
  std::cout << "items " << items << '\n';
}

void use_a_queue(const Device& device) {
  const Queue queue(device);
  const Kernel kernel(device.build("kernel void twice(global int* a, int b) { a[get_global_id(0)] *= b; }"), "twice");
  std::array values{1, 2, 3};
  const Buffer buffer = device.allocate(sizeof values, values.data());
  Profiler profiler({"wall_clock", "kernel_timer"});
  profiler.add(std::make_unique<Stops>());
  const Profile profile = profiler.run(
      [&] {
        Scope scope("layer");
        scope.set("key", "value");
        queue.launch(kernel, Range{{values.size()}, {1}, {0}}, {buffer, 2}).wait();
      },
      3, 0);
  const Event read = queue.read(buffer, std::as_writable_bytes(std::span(values)));
  queue.finish();
  std::cout << "queue " << values[2] << ' ' << read.intervals().executing.has_value() << ' ' << profile.iterations
            << ' ' << profile.instruments.size() << '\n';
}

/// A visitor for each alternative, so that a new one does not compile.
struct AttributeKind {
  int operator()(std::int64_t /*value*/) const { return 0; }
  int operator()(double /*value*/) const { return 1; }
  int operator()(const std::string& /*value*/) const { return 2; }
  int operator()(const std::vector<std::int64_t>& /*value*/) const { return 3; }
  int operator()(const std::vector<float>& /*value*/) const { return 4; }
  int operator()(const Tensor& /*value*/) const { return 5; }
  int operator()(const std::vector<std::string>& /*value*/) const { return 6; }
};

void use_a_network(const Device& device) {
  Registry registry = Registry::built_in();
  registry.add("Square", Operator{[](Layer& layer) { layer.outputs[0].type = layer.input(0).type; }});
  registry.add(Registry::Key{"Square", Engine::opencl, DataType::float32, Layout::row_major}, elementwise("x0 * x0"));
  Graph graph;
  const std::string input = graph.input("x", {"batch", 2});
  const std::string leaky = graph.add("LeakyRelu", "leaky", {input}, {{"alpha", 0.5}});
  graph.outputs = {graph.add("Square", "square", {leaky})};
  Network network(graph, device, CompileOptions{.shapes = {{"x", {1, 2}}}, .fuse = true, .queues = 1}, registry);
  network.bind("x", Tensor::of_floats({1, 2}, {-4, 3}));
  const Tensor result = network.run().read(graph.outputs[0]);
  std::cout << "network " << result.floats()[0] << ' ' << result.floats()[1] << ' ' << result.type().count() << ' '
            << network.layers().back().name << ' ' << std::visit(AttributeKind(), graph.nodes[0].attributes.at("alpha"))
            << '\n';
}

}  // namespace

int main() try {
  use_events();
  use_schedulers();
  const Device device = Device::select();
  use_a_queue(device);
  use_a_network(device);
  try {
    load_onnx("no such file.onnx");
  } catch (const Error&) {
    std::cout << "error 1\n";
  }
  stop_tracing();
  return is_tracing() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
