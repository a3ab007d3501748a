// What programs that know only float32 and int64 see of the other types, and what they get by asking.
#include <cmath>
#include <fstream>
#include <random>

#include "on_pocl.hpp"

namespace kernlap {
namespace {

using DataTypes = OnPocl;

/// A field of a protobuf message that holds under 128 bytes.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

/// y = x - w, in uint8, where w is 128.
Graph load_subtraction(Types types) {
  const std::string node = field(1, "x") + field(1, "w") + field(2, "y") + field(3, "minus") + field(4, "Sub");
  const std::string weights = "\x10\x02" + field(8, "w") + field(9, "\x80");
  const std::string input = field(1, "x") + field(2, field(1, "\x08\x02" + field(2, "")));
  const auto file = std::filesystem::path(testing::TempDir()) / std::to_string(std::random_device()());
  std::ofstream(file) << field(7, field(1, node) + field(5, weights) + field(11, input) + field(12, field(1, "y"))) +
                             field(8, "\x10\x11");
  Graph graph = load_onnx(file, types);
  std::filesystem::remove(file);
  return graph;
}

TEST_F(DataTypes, AFilesNarrowIntegersAreSeenAsInt64AndStillWrap) {
  const Graph graph = load_subtraction(Types::widened);
  EXPECT_THAT(integers_of(graph.constants.at("w")), ElementsAre(128));
  Network network(graph, device);
  EXPECT_EQ(network.layers().size(), 1U);
  EXPECT_THAT(integers_of(network.run({}, {{"x", Tensor::of_integers({}, {3})}}).read("y")), ElementsAre(131));
  EXPECT_THAT([&] { network.run({}, {{"x", Tensor::of_integers({}, {400})}}).read("y"); },
              throws("node 'minus': the value 400 is outside the type of its input"));
}

TEST_F(DataTypes, StoredTypesAreOptIn) {
  Network network(load_subtraction(Types::stored), device, {}, Registry::built_in(), Types::stored);
  const Tensor y = network.run({}, {{"x", Tensor::of_integers({}, {3}).converted(DataType::uint8)}}).read("y");
  EXPECT_EQ(y.type().text(), "uint8 scalar");
  EXPECT_THAT(y.bytes(), ElementsAre(std::byte{131}));
}

TEST_F(DataTypes, IntegersOfSeveralTypesStillMixAndAUsersOperatorGetsThemAsInt64) {
  Registry registry = Registry::built_in();
  const auto compute = [](const Layer& layer, Scheduler&) {
    return std::vector{Tensor::of_integers({1}, {-layer.known(0).integers()[0]})};
  };
  // A program may have had an operator of this name before kernlap did.
  registry.add("Tile", Operator{[](Layer& layer) { layer.outputs[0].type = layer.input(0).type; }});
  registry.add({"Tile", Engine::host, DataType::int64}, {.compute = compute});
  Graph graph;
  const auto narrow = graph.add("Cast", "narrow", {graph.input("x", {1})}, {{"to", 3}});
  graph.outputs = {graph.add("Add", "sum", {narrow, graph.data("large", Tensor::of_integers({1}, {1000}))}),
                   graph.add("Tile", "theirs", {narrow})};
  const kernlap::Run run = Network(graph, device, {.values = {{"x", list_of({7})}}}, registry).run();
  EXPECT_THAT(integers_of(run.read("sum")), ElementsAre(1007));
  EXPECT_THAT(integers_of(run.read("theirs")), ElementsAre(-7));
}

TEST_F(DataTypes, AUsersImplementationGoesBeforeALoweringAndAPattern) {
  Registry registry = Registry::built_in();
  registry.prefer({"Sum"}, elementwise("x0 * x1 * x2")).prefer({"Sqrt"}, elementwise("x0"));
  Graph graph;
  const auto squares = graph.add("ReduceMean", "mean", {graph.add("Mul", "squares", {graph.input("x", {1}), "x"})},
                                 {{"axes", Shape{0}}});
  const auto root =
      graph.add("Sqrt", "root", {graph.add("Add", "shifted", {squares, graph.data("epsilon", list_of({0}))})});
  graph.outputs = {graph.add("Sum", "sum", {"x", "x", "x"}), graph.add("Div", "normal", {"x", root})};
  const kernlap::Run run = Network(graph, device, {.values = {{"x", list_of({4})}}}, registry).run();
  EXPECT_THAT(values_of(run.read("sum")), ElementsAre(64));
  EXPECT_THAT(values_of(run.read("normal")), ElementsAre(0.25F));
}

TEST(Conversions, EveryFloat16ComesBackAndTiesGoToEven) {
  Shape all(1 << 16);
  std::ranges::generate(all, [next = 0]() mutable { return next++; });
  const Tensor bits = Tensor::of_integers({1 << 16}, all).converted(DataType::uint16);
  const Tensor wide = Tensor::of_bytes({DataType::float16, bits.shape()}, bits.bytes()).converted(DataType::float32);
  const Shape back =
      integers_of(Tensor::of_bytes(bits.type(), wide.converted(DataType::float16).bytes()).converted(DataType::int64));
  for (const std::int64_t pattern : all)
    ASSERT_TRUE(back[pattern] == pattern || std::isnan(wide.floats()[pattern])) << pattern;
  EXPECT_THAT(values_of(list_of({2049, 2051, 65519, 65520, 0x1p-25F, 0x1.8p-24F})
                            .converted(DataType::float16)
                            .converted(DataType::float32)),
              ElementsAre(2048, 2052, 65504, INFINITY, 0, 0x1p-23F));
}

}  // namespace
}  // namespace kernlap
