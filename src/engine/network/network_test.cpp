// Order, events and failures, on the fake driver. tests/network/ checks values, on PoCL.
#include <thread>

#include "library/fixture.hpp"
#include "library/thread_pool.hpp"

namespace kernlap {
namespace {

const TensorType kFour{DataType::float32, {4}};

void infer_like_input(Layer& layer) { layer.outputs.front().type = layer.input(0).type; }

/// "Work" launches the kernel that its attribute "kernel" names, for "ns" nanoseconds. "Host" calls `on_host`.
Registry scripted_registry(std::function<void()> on_host = {}) {
  const auto prepare = [](Step& step) {
    Step::Arguments arguments{step.layer().integer("ns", 0), step.result()};
    for (const Value& input : step.layer().inputs) arguments.emplace_back(step.read(input));
    step.launch("source", step.layer().text("kernel", "work"), {.global = {4}}, arguments);
  };
  const auto compute = [on_host = std::move(on_host)](const Layer& layer, Scheduler&) {
    on_host();
    return std::vector{layer.known(0)};
  };
  Registry registry = Registry::built_in();
  registry.add("Work", Operator{infer_like_input}).add({"Work"}, {.prepare = prepare});
  registry.add("Host", Operator{infer_like_input}).add({"Host", Engine::host}, {.compute = compute});
  return registry;
}

/// Each of `types` in turn, as nodes "a", "b", ...
Graph chain_of(const std::vector<std::string>& types) {
  Graph graph;
  std::string last = graph.input("x", {4});
  for (const std::string& type : types)
    last = graph.add(type, std::string(1, static_cast<char>('a' + graph.nodes.size())), {last});
  graph.outputs = {last};
  return graph;
}

struct NetworkTest : testing::Test {
  NetworkTest() { timer->start(); }

  Network compile(const Graph& graph, const Registry& registry = scripted_registry(), unsigned queues = 1) const {
    return {graph,
            fake.device,
            {.values = {{"x", Tensor::of_floats({4}, {1, 2, 3, 4})}}, .queues = queues, .scheduler = scheduler.get()},
            registry};
  }

  /// The layers that have launched a kernel so far.
  std::vector<std::string> launched() const {
    timer->stop();
    std::vector<std::string> layers;
    for (const Measurement& launch : timer->measurements())
      layers.push_back(launch.name.substr(0, launch.name.rfind('/')));
    timer->start();
    return layers;
  }

  const FakeDevice fake;
  std::unique_ptr<Scheduler> scheduler = make_inline_scheduler();
  const std::unique_ptr<Instrument> timer = make_instrument("kernel_timer");
};

TEST_F(NetworkTest, AGatedRunEnqueuesNothingUntilItsGateOpensAndHoldsUpNoOther) {
  Network network = compile(chain_of({"Work", "Work"}));
  UserEvent gate;
  const kernlap::Run gated = [&] {
    const Scope scope("gated");
    return network.run({gate.event()});
  }();
  network.run().done().wait();
  EXPECT_THAT(launched(), ElementsAre("a", "b"));
  EXPECT_EQ(gated.output("b").ready.state(), State::pending);

  gate.set();
  gated.output("b").ready.wait();
  EXPECT_THAT(launched(), ElementsAre("gated/a", "gated/b"));
}

TEST_F(NetworkTest, AFailedGateFailsItsRunAlone) {
  Network network = compile(chain_of({"Work"}));
  UserEvent gate;
  const kernlap::Run run = network.run({gate.event()});
  gate.fail("no frame");
  EXPECT_EQ(run.done().error(), "no frame");
  EXPECT_THAT([&] { run.read("a"); }, throws("no frame"));
  EXPECT_THAT(launched(), ElementsAre());
  network.run().done().wait();
}

TEST_F(NetworkTest, WaitOnlyNodesEnqueueNothingAndForwardTheirProducersEvent) {
  Graph graph = chain_of({"Work", "Identity", "Flatten"});
  graph.nodes.front().attributes["ns"] = 700;
  const ScriptedClock clock;
  graph.outputs = {"a", "c", graph.add("PriorBox", "boxes", {"c", "c"}, {{"min_size", std::vector{1.0F}}}),
                   graph.data("weights", Tensor::of_floats({1}, {1})), "x"};
  Network network = compile(graph);
  UserEvent gate;
  const kernlap::Run run = network.run({gate.event()});
  for (const kernlap::Run::Output& output : run.outputs())
    EXPECT_EQ(output.ready.state(), State::pending) << output.name;
  gate.set();
  ScriptedClock::advance(699ns);
  for (const char* name : {"weights", "x"}) EXPECT_EQ(run.output(name).ready.state(), State::complete) << name;
  for (const char* name : {"a", "c", "boxes"}) EXPECT_EQ(run.output(name).ready.state(), State::pending) << name;
  ScriptedClock::advance(1ns);
  for (const char* name : {"a", "c", "boxes"}) EXPECT_EQ(run.output(name).ready.state(), State::complete) << name;
  EXPECT_EQ(run.output("c").buffer.get(), run.output("a").buffer.get());
  EXPECT_EQ(run.output("weights").buffer.get(), network.run({UserEvent().event()}).output("weights").buffer.get());
  EXPECT_THAT(launched(), ElementsAre("a"));
}

TEST_F(NetworkTest, DeviceMemoryIsAdoptedAfterItsTypeAndSizeAreChecked) {
  Network network(chain_of({"Identity"}), fake.device);
  EXPECT_THAT([&] { network.run(); }, throws("the input 'x' is not bound"));
  const Buffer buffer = fake.device.allocate(16);
  EXPECT_THAT([&] { network.bind("y", buffer, kFour); }, throws("no input named 'y'. The inputs are 'x'"));
  EXPECT_THAT([&] { network.bind("x", buffer, {DataType::float32, {2, 2}}); },
              throws("'x' is 4, but was given as 2x2"));
  EXPECT_THAT([&] { network.bind("x", buffer, {DataType::int64, {4}}); }, throws("given as int64 4"));
  EXPECT_THAT([&] { network.bind("x", fake.device.allocate(15), kFour); },
              throws("needs 16 bytes, but its buffer has 15"));
  EXPECT_THAT([&] { network.bind("x", Device::select("fake").allocate(16), kFour); }, throws("network's context"));
  network.bind("x", buffer, kFour);
  EXPECT_EQ(network.run().output("a").buffer.get(), buffer.get());
}

TEST_F(NetworkTest, AnOutputsBufferIsReusedOnlyWhenNobodyHoldsIt) {
  Network network = compile(chain_of({"Work"}));
  Buffer held = network.run().output("a").buffer;
  cl_mem first = held.get();
  const kernlap::Run second = network.run();
  EXPECT_NE(second.output("a").buffer.get(), first);
  held = {};
  EXPECT_EQ(network.run().output("a").buffer.get(), first);
}

TEST_F(NetworkTest, AFailedKernelReachesItsOutputWithTheNodesName) {
  Graph graph = chain_of({"Work", "Work"});
  graph.nodes.back().attributes["kernel"] = "fail";
  graph.outputs = {"a", "b"};
  const kernlap::Run run = compile(graph).run();
  EXPECT_THAT([&] { run.done().wait(); }, throws("node 'b'"));
  EXPECT_EQ(run.output("a").ready.state(), State::complete);
  EXPECT_THAT(run.output("b").ready.error(), HasSubstr("CL_OUT_OF_RESOURCES"));
}

TEST_F(NetworkTest, ARefusedLaunchFailsItsRunAndNotTheNext) {
  Graph graph = chain_of({"Work", "Work"});
  graph.nodes.back().attributes["kernel"] = "refused_once";
  Network network = compile(graph);
  EXPECT_THAT([&] { network.run().done().wait(); }, throws("node 'b': CL_OUT_OF_HOST_MEMORY"));
  network.run().done().wait();
  EXPECT_THAT(launched(), ElementsAre("a", "a", "b"));
}

TEST_F(NetworkTest, AHostLayerThatThrowsFailsItsRunAndNotTheNext) {
  int calls = 0;
  Network network = compile(chain_of({"Work", "Host", "Work"}), scripted_registry([&] {
                              if (++calls == 1) throw std::runtime_error("out of ideas");
                            }));
  const kernlap::Run first = network.run();
  const kernlap::Run second = network.run();
  EXPECT_THAT([&] { first.done().wait(); }, throws("node 'b' (Host): out of ideas"));
  second.done().wait();
  EXPECT_THAT(launched(), ElementsAre("a", "a", "c"));
}

TEST_F(NetworkTest, BranchesOverlapButRunsDoNot) {
  const ScriptedClock clock;
  Graph graph = chain_of({"Work"});
  graph.outputs = {graph.add("Work", "left", {"a"}, {{"ns", 100}}), graph.add("Work", "right", {"a"}, {{"ns", 300}})};
  Network network = compile(graph, scripted_registry(), 2);
  EXPECT_EQ(network.queue_count(), 2U);
  const kernlap::Run first = network.run();
  const kernlap::Run second = network.run();
  ScriptedClock::advance(399ns);
  EXPECT_EQ(first.done().state(), State::complete);
  EXPECT_EQ(second.output("left").ready.state(), State::pending);
  ScriptedClock::advance(201ns);
  EXPECT_EQ(second.done().state(), State::complete);
}

TEST_F(NetworkTest, ThreadsShareANetworkWhoseHandlesAreAllDroppedEarly) {
  scheduler = std::make_unique<ThreadPool>();
  std::atomic<int> calls{0};
  UserEvent gate;
  std::vector<Event> runs(40);
  {
    Graph graph = chain_of({"Work", "Host", "Work"});
    graph.outputs.push_back(graph.add("Work", "branch", {"a"}));
    Network network = compile(graph, scripted_registry([&] { ++calls; }), 2);
    std::vector<std::jthread> threads;
    for (std::size_t first = 0; first < runs.size(); first += 10) {
      threads.emplace_back([&, first] {
        for (std::size_t run = first; run < first + 10; ++run)
          runs[run] = network.run({run % 2 == 0 ? gate.event() : Event()}).done();
      });
    }
  }
  gate.set();
  when_all(runs).wait();
  EXPECT_EQ(calls, 40);
  EXPECT_EQ(launched().size(), 120U);
}

TEST_F(NetworkTest, LayersSayWhatBecameOfEachNodeAndInstrumentsSeeIt) {
  Graph graph = chain_of({"Work", "Relu", "Neg", "Flatten"});
  graph.add("NoSuchOperator", "unused", {"x"});
  Network network = compile(graph);
  using enum LayerInfo::Status;
  std::vector<LayerInfo::Status> statuses;
  for (const LayerInfo& layer : network.layers()) statuses.push_back(layer.status);
  EXPECT_THAT(statuses, ElementsAre(executed, executed, fused, optimised_out, optimised_out));
  network.run().done().wait();
  timer->stop();
  EXPECT_EQ(timer->header()["b"]["type"], "Relu");
}

TEST_F(NetworkTest, AKeyThatIsRegisteredTwiceOrMissingIsNamed) {
  Registry registry = scripted_registry();
  EXPECT_THAT([&] { registry.add({"Relu"}, elementwise("x0")); },
              throws("Relu (opencl, float32, row_major) is already"));
  EXPECT_THAT([&] { registry.add("Conv", Operator{infer_like_input}); }, throws("the operator Conv is already"));
  EXPECT_THAT([&] { registry.add({"New", Engine::host}, elementwise("x0")); }, throws("has no `compute`"));

  registry.add("New", Operator{infer_like_input});
  EXPECT_THAT([&] { compile(chain_of({"New"}), registry); },
              throws("node 'a' (New): it has no implementation. New (opencl, float32, row_major) is not registered"));
  registry.add({"New"}, {.validate = [](const Layer&) { return "too small"; }, .prepare = [](Step&) {}});
  EXPECT_THAT([&] { compile(chain_of({"New"}), registry); }, throws("row_major) declines it: too small"));
  registry.prefer({"New"}, {.prepare = [](Step&) {}});
  EXPECT_THAT([&] { compile(chain_of({"New"}), registry); }, throws("does not write 'a'"));
}

TEST_F(NetworkTest, ARunsIntervalsCoverAllItsKernels) {
  const ScriptedClock clock;
  Graph graph = chain_of({"Work", "Work", "Work", "Work", "Work"});
  for (std::int64_t time = 1; Node & node : graph.nodes) node.attributes["ns"] = time *= 10;
  graph.outputs = {"b", "e"};
  const kernlap::Run run = compile(graph).run();
  ScriptedClock::advance(1ms);
  EXPECT_EQ(run.done().intervals().executing, 111'110ns);
  EXPECT_EQ(run.output("b").ready.intervals().executing, 110ns);
  EXPECT_EQ(run.output("e").ready.intervals().executing, 111'000ns);
}

TEST_F(NetworkTest, ARunsIntervalsCoverKernelsThatWereHeldBehindAHostLayer) {
  Graph graph = chain_of({"Work", "Host", "Work", "Work"});
  for (Node& node : graph.nodes) node.attributes["ns"] = 2'000'000;
  const kernlap::Run run = compile(graph, scripted_registry([] {})).run();
  run.done().wait();
  EXPECT_GE(run.output("d").ready.intervals().executing, 4ms);
  EXPECT_GE(run.done().intervals().executing, 6ms);
}

TEST_F(NetworkTest, AnOutputsEventIsItsLastKernelsInAWaitList) {
  const kernlap::Run run = compile(chain_of({"Work", "Work"})).run();
  const auto in_wait_list = [&] { return run.output("b").ready.to_opencl(fake.device.context()); };
  const std::array both{in_wait_list(), in_wait_list()};
  EXPECT_EQ(both[0].get(), both[1].get());  // A user event in its place would be a new one each time.
}

TEST_F(NetworkTest, ATimerSaysThatARunHadNotStarted) {
  UserEvent gate;
  compile(chain_of({"Work"})).run({gate.event()});
  timer->stop();
  EXPECT_THAT(timer->header()["kernel_timer"]["saw no kernel"], HasSubstr("still waiting"));
}

TEST_F(NetworkTest, AnAttributeThatABuiltInOperatorLacksGivesOneWarning) {
  Graph graph = chain_of({"Elu", "Elu", "Elu", "Relu", "Work"});
  graph.nodes[0].attributes = {{"alpha", 2.0}, {"consumed_inputs", Shape{0}}};
  for (const int node : {1, 2, 3, 4}) graph.nodes[node].attributes["alfa"] = 2.0;
  EXPECT_THAT(
      compile(graph).warnings(),
      ElementsAre("The built-in Elu has no attribute 'alfa', and ignores it (node 'b' and 1 more). It has alpha.",
                  "The built-in Relu has no attribute 'alfa', and ignores it (node 'd'). It has none."));
}

}  // namespace
}  // namespace kernlap
