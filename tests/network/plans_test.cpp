// Networks whose shapes change, or depend on data.
#include <thread>

#include "on_pocl.hpp"

namespace kernlap {
namespace {

using Plans = OnPocl;

/// The elements of "x" that are not zero, each doubled, as "y".
Graph doubling_those_kept() {
  Graph graph;
  const auto is_kept = graph.add("Cast", "is kept", {graph.input("x", {"n"})}, {{"to", 9}});
  graph.outputs = {graph.add("Add", "y", {graph.add("Compress", "kept", {"x", is_kept}), "kept"})};
  return graph;
}

TEST_F(Plans, OneNetworkTakesAnyLengthAndRefusesOtherShapes) {
  Graph graph;
  const auto weights = graph.data("weights", Tensor::of_floats({2, 1}, {1, 10}));
  graph.outputs = {graph.add("MatMul", "y", {graph.input("x", {"n", 2}), weights})};
  Network network(graph, device, {.shapes = {{"n", {3}}}});
  EXPECT_EQ(network.outputs().front().type.shape, (Shape{3, 1}));
  std::vector<kernlap::Run> runs;
  runs.reserve(40);
  for (std::int64_t length = 0; length < 40; ++length)
    runs.push_back(network.run(
        {}, {{"x", Tensor::of_floats({length % 20, 2}, Floats(length % 20 * 2, static_cast<float>(length)))}}));
  for (std::size_t length = 0; length < runs.size(); ++length)
    EXPECT_EQ(values_of(runs[length].read("y")), Floats(length % 20, 11 * static_cast<float>(length)));
  EXPECT_EQ(runs[7].layers().front().outputs.front().shape, (Shape{7, 1}));
  EXPECT_THAT([&] { network.bind("x", list_of({1, 2})); }, throws("the input 'x' is [n]x2, but was given as 2"));
}

TEST_F(Plans, AnInputThatDecidesAShapeMayChange) {
  Graph graph;
  graph.outputs = {graph.add("Expand", "y", {graph.input("x", {1}), graph.input("size", {1}, DataType::int64)})};
  Network network(graph, device, {.values = {{"x", list_of({5})}, {"size", Tensor::of_integers({1}, {2})}}});
  EXPECT_THAT(values_of(network.run({}, {{"size", Tensor::of_integers({1}, {3})}}).read("y")), ElementsAre(5, 5, 5));
  EXPECT_THAT(values_of(network.run().read("y")), ElementsAre(5, 5));
  EXPECT_THAT([&] { network.run({}, {{"size", Tensor::of_integers({1}, {-3})}}); }, throws("node 'y' (Expand)"));
  for (const std::int64_t size : {4, 1, 4})
    EXPECT_EQ(values_of(network.run({}, {{"size", device.allocate(8, &size)}}).read("y")), Floats(size, 5));
}

TEST_F(Plans, SizesThatDependOnDataAreRightInEachRunAndAGateHoldsUpNoCaller) {
  Network network(doubling_those_kept(), device, {.shapes = {{"n", {3}}}});
  UserEvent gate;
  const kernlap::Run gated = network.run({gate.event()}, {{"x", list_of({0, 0, 7})}});
  const std::vector<std::pair<Floats, Floats>> cases{
      {{1, 0, 2}, {2, 4}}, {{0, 0, 0}, {}}, {{0, 3, 4}, {6, 8}}, {{5, 6}, {10, 12}}};
  std::vector<kernlap::Run> runs;
  runs.reserve(2 * cases.size());
  for (std::size_t run = 0; run < 2 * cases.size(); ++run)
    runs.push_back(network.run({}, {{"x", list_of(cases[run % cases.size()].first)}}));
  EXPECT_EQ(gated.done().state(), Event::State::pending);
  gate.set();
  EXPECT_THAT(values_of(gated.read("y")), ElementsAre(14));
  for (std::size_t run = 0; run < runs.size(); ++run)
    EXPECT_EQ(values_of(runs[run].read("y")), cases[run % cases.size()].second);

  UserEvent failing;
  const kernlap::Run dropped = network.run({failing.event()}, {{"x", list_of({1})}});
  failing.fail("no frame");
  EXPECT_THAT([&] { dropped.outputs(); }, throws("no frame"));
}

TEST_F(Plans, ThreadsShareANetworkAndItsClones) {
  Network network(doubling_those_kept(), device);
  std::atomic<int> wrong{0};
  {
    std::vector<std::jthread> threads;
    for (int number = 1; number <= 4; ++number) {
      threads.emplace_back([&wrong, number, own = number % 2 == 0 ? network : network.clone()]() mutable {
        for (int length = 1; length < 25; ++length) {
          const Tensor y = own.run({}, {{"x", list_of(Floats(length, static_cast<float>(number)))}}).read("y");
          wrong += values_of(y) != Floats(length, static_cast<float>(2 * number)) ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST_F(Plans, ClonesAndPlansShareOneCopyOfTheWeights) {
  for (const Dimension& length : {Dimension(1), Dimension("n")}) {
    Graph graph;
    graph.outputs = {graph.input("x", {length}), graph.data("weights", list_of(Floats(1000, 1)))};
    Network network(graph, device);
    const auto weights = [](Network own, const Floats& x) {
      return own.run({}, {{"x", list_of(x)}}).output("weights").buffer;
    };
    EXPECT_EQ(weights(network.clone(), length.size ? Floats{1} : Floats{1, 2}).get(), weights(network, {1}).get());
  }
}

TEST_F(Plans, AnIndexOutOfRangeFailsItsOwnRunAndNamesTheNode) {
  Graph graph;
  graph.outputs = {
      graph.add("Gather", "lookup", {graph.data("table", list_of({5, 6})), graph.input("at", {1}, DataType::int64)})};
  Network network(graph, device);
  std::vector<kernlap::Run> runs;
  for (const std::int64_t at : {1, 2, -2, -3})
    runs.push_back(network.run({}, {{"at", Tensor::of_integers({1}, {at})}}));
  EXPECT_THAT([&] { runs[3].done().wait(); }, throws("node 'lookup': the index -3 is outside an axis of 2"));
  EXPECT_THAT(values_of(runs[2].read("lookup")), ElementsAre(5));
  EXPECT_THAT([&] { runs[1].read("lookup"); }, throws("the index 2 is outside"));
  EXPECT_THAT(values_of(runs[0].read("lookup")), ElementsAre(6));
}

TEST_F(Plans, ASubgraphBuiltInCodeTakesTheBranchThatEachRunChooses) {
  const auto branch = [](const char* type) {
    Graph inner;
    inner.outputs = {inner.add(type, type, {"x"})};
    return subgraph(inner);
  };
  Graph graph;
  const auto is_positive =
      graph.add("Greater", "is positive", {graph.input("x", {1}), graph.data("zero", list_of({0}))});
  graph.outputs = {
      graph.add("If", "y", {is_positive}, {{"then_branch", branch("Sqrt")}, {"else_branch", branch("Neg")}})};
  Network network(graph, device);
  for (const auto& [x, y, name] : {std::tuple(9.0F, 3.0F, "y/Sqrt"), {-2.0F, 2.0F, "y/Neg"}, {16.0F, 4.0F, "y/Sqrt"}}) {
    const kernlap::Run run = network.run({}, {{"x", list_of({x})}});
    EXPECT_THAT(values_of(run.read("y")), ElementsAre(y));
    EXPECT_EQ(run.layers().back().name, name);
  }
}

}  // namespace
}  // namespace kernlap
