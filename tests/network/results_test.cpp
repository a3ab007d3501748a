// Networks built through the C++ API give the right values, on PoCL.
#include <random>

#include "on_pocl.hpp"

namespace kernlap {
namespace {

using Results = OnPocl;

TEST_F(Results, ALaunchWithTooFewArgumentsIsRefusedAndAPointerIsNoArgument) {
  const Kernel kernel(device.build("kernel void two(int a, int b) {}"), "two");
  EXPECT_THAT([&] { Queue(device).launch(kernel, {.global = {1}}, {1}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("two takes 2 arguments, and was given 1")));
  static_assert(!std::is_convertible_v<float*, Argument> && !std::is_convertible_v<std::span<float>, Argument>);
  static_assert(!std::is_convertible_v<Step::Memory, Argument>);
}

TEST_F(Results, RunsBackToBackOrSideBySideKeepTheirOwnInputsAndOutputs) {
  Graph graph;
  graph.input("x", {2});
  graph.outputs = {graph.add("Add", "y", {graph.add("Mul", "square", {"x", "x"}), "x"})};
  for (const std::set<std::string>& on_host : {std::set<std::string>(), {"square"}}) {
    Network network(graph, device, {.fuse = false, .on_host = on_host});
    std::vector<UserEvent> gates(8);
    std::vector<kernlap::Run> runs;
    for (float value = 0; runs.size() < 16; ++value) {
      const Tensor input = Tensor::of_floats({2}, {value, -value});
      if (runs.size() % 2 != 0) network.bind("x", input);
      runs.push_back(runs.size() % 2 == 0 ? network.run({}, {{"x", input}})
                                          : network.run({gates[runs.size() / 2].event()}));
    }
    for (auto gate = gates.rbegin(); gate != gates.rend(); ++gate) gate->set();
    for (float value = 0; const kernlap::Run& run : runs) {
      EXPECT_THAT(values_of(run.read("y")), ElementsAre(value * value + value, value * value - value));
      ++value;
    }
  }
}

TEST_F(Results, AnAdoptedBufferIsReadAfterItsGateAndAnOutputCanBeTheNextInput) {
  Graph graph;
  graph.outputs = {graph.add("Add", "y", {graph.input("x", {2}), "x"})};
  Network network(graph, device);
  const Floats values{1, 2};
  const Buffer buffer = device.allocate(8);
  network.bind("x", buffer, network.inputs().front().type);
  UserEvent gate;
  std::optional run = network.run({Queue(device).write(buffer, std::as_bytes(std::span(values)), {gate.event()})});
  for (int round = 0; round < 9; ++round) {
    const kernlap::Run::Output previous = std::exchange(run, std::nullopt)->output("y");
    network.bind("x", previous.buffer, previous.type);
    run = network.run({previous.ready});
  }
  gate.set();
  EXPECT_THAT(values_of(run->read("y")), ElementsAre(1024, 2048));
}

TEST_F(Results, AUsersKernelGoesFirstInItsLayoutAndWhatItDeclinesFallsBack) {
  const auto prepare = [](Step& step) {
    step.launch("kernel void number(global float* y) { y[get_global_id(0)] = get_global_id(0); }", "number",
                {{step.layer().result().type.count()}}, {step.result()});
  };
  Registry registry = Registry::built_in();
  registry.prefer(
      {.type = "Neg", .layout = Layout::channels_last},
      {.validate = [](const Layer& layer) { return layer.shape(0).back() == 2 ? "" : "it needs 2 channels"; },
       .prepare = prepare});
  Graph graph;
  graph.outputs = {graph.add("Neg", "theirs", {graph.input("x", {1, 2, 1, 3})}),
                   graph.add("Neg", "ours", {graph.input("z", {1, 1, 1, 2})})};
  const CompileOptions options{
      .values = {{"x", Tensor::of_floats({1, 2, 1, 3}, Floats(6))}, {"z", Tensor::of_floats({1, 1, 1, 2}, {1, 2})}}};
  const kernlap::Run run = Network(graph, device, options, registry).run();
  EXPECT_THAT(values_of(run.read("theirs")), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(values_of(run.read("ours")), ElementsAre(-1, -2));
}

TEST_F(Results, TheTunerSkipsWhatIsWrongOrCannotRunAndItsChoiceOutlivesDamage) {
  const std::filesystem::path cache =
      std::filesystem::path(testing::TempDir()) / ("kernlap-" + std::to_string(std::random_device()()));
  setenv("KERNLAP_CACHE", cache.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const auto candidate = [](const std::string& name, const std::string& body, std::size_t group = 1) {
    return Step::Candidate{name, [=](Step& step) {
                             step.launch("kernel void " + name + "(global float* x, global float* y) {" + body + "}",
                                         name, {{group}, {group}}, {step.input(0), step.result()});
                           }};
  };
  const auto prepare = [&](Step& step) {
    if (step.form() == KernelForm::gpu) return candidate("reference", "*y = -*x;").prepare(step);
    step.choose({candidate("wrong", "*y = *x;"), candidate("idle", ""), candidate("huge", "*y = -*x;", 1 << 20),
                 candidate("broken", "*y = -*z;"), candidate("right", "*y = -*x;")});
  };
  Graph graph;
  graph.outputs = {graph.add("Neg", "y", {graph.input("x", {1})})};
  const auto chosen = [&](bool tune) {
    const Network network(graph, device, {.tune = tune}, Registry::built_in().prefer({"Neg"}, {.prepare = prepare}));
    return std::pair(network.layers().front().kernels.front(), network.warnings().size());
  };
  using testing::Pair;
  EXPECT_THAT(chosen(false), Pair("wrong", 0));
  EXPECT_THAT(chosen(true), Pair("right", 3));
  EXPECT_THAT(chosen(false), Pair("right", 0));
  std::filesystem::resize_file(std::filesystem::directory_iterator(cache / "tuning")->path(), 34);
  EXPECT_THAT(chosen(true), Pair("right", 3));
  EXPECT_THAT(chosen(true), Pair("right", 0));
  std::filesystem::remove_all(cache);
}

TEST_F(Results, RandomGraphsGiveTheSameValuesUnderEveryPlan) {
  constexpr std::int64_t kSize = 1 << 14;
  std::mt19937 random(7);
  for (int round = 0; round < 12; ++round) {
    Graph graph;
    std::vector<std::string> names{graph.input("x", {kSize})};
    std::vector<Floats> expected{Floats(kSize)};
    for (float& value : expected.front()) value = static_cast<float>(random() % 7);
    CompileOptions options{.values = {{"x", Tensor::of_floats({kSize}, expected.front())}}, .fuse = round == 0};
    while (names.size() < 20) {
      const std::size_t first = random() % names.size();
      const std::size_t second = names.size() - 1 - random() % std::min<std::size_t>(names.size(), 3);
      const bool adds = random() % 2 == 0;
      Floats result(kSize);
      std::ranges::transform(expected[first], expected[second], result.begin(),
                             [&](float a, float b) { return adds ? a + b : a - b; });
      expected.push_back(result);
      names.push_back(graph.add(adds ? "Add" : "Sub", std::to_string(names.size()), {names[first], names[second]}));
      if (random() % 5 == 0) names.back() = graph.add("Identity", "view " + names.back(), {names.back()});
      if (random() % 5 == 0 || names.size() == 20) graph.outputs.push_back(names.back());
      if (round % 3 == 2 && random() % 5 == 0) options.on_host.insert(std::to_string(names.size() - 1));
    }
    std::ranges::shuffle(graph.nodes, random);
    for (options.queues = 1; options.queues <= 4; ++options.queues) {
      Network network(graph, device, options);
      for (const kernlap::Run& run : {network.run(), network.run(), network.run()}) {
        for (const std::string& name : graph.outputs)
          ASSERT_TRUE(values_of(run.read(name)) == expected[std::ranges::find(names, name) - names.begin()])
              << round << ": " << name;
      }
    }
  }
}

TEST_F(Results, AFormulaThatDoesNotBuildIsBlamedOnItsOwnNodeWhereverItIsFused) {
  const Operator same_shape{.infer = [](Layer& layer) { layer.outputs[0].type = layer.input(0).type; }};
  auto registry = Registry::built_in();
  registry.add("Sound", same_shape).add({"Sound"}, elementwise("x0 + 1"));
  registry.add("Broken", same_shape).add({"Broken"}, elementwise("x0 + missing"));
  for (const std::vector<std::string>& types :
       {std::vector<std::string>{"Relu", "Sound", "Broken", "Neg"}, {"Broken", "Sound"}}) {
    Graph graph;
    std::string last = graph.input("x", {4});
    for (const std::string& type : types) last = graph.add(type, "the " + type, {last});
    graph.outputs = {last};
    EXPECT_THAT([&] { Network(graph, device, {}, registry); },
                testing::ThrowsMessage<Error>(
                    testing::AllOf(testing::StartsWith("node 'the Broken': "), testing::HasSubstr("'missing'"))));
  }
}

}  // namespace
}  // namespace kernlap
