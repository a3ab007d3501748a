// A network as its author wrote it: plain values, which nothing checks until they are compiled.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <variant>

#include "kernlap/tensor.hpp"

namespace kernlap {

using Attribute = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<float>, Tensor,
                               std::vector<std::string>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Tensors are known by name. An empty name stands for an optional input or output that is left out.
struct Node {
  std::string name;  ///< If it is empty or taken, compiling makes one up.
  std::string type;  ///< An ONNX operator, "PriorBox", or one of your own.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  Attributes attributes = {};
};

/// A size, or one that is chosen when the graph is compiled. Those with the same symbol must agree.
struct Dimension {
  Dimension() = default;
  template <std::integral Integer>
  Dimension(Integer fixed) : size(static_cast<std::int64_t>(fixed)) {}
  Dimension(std::string name) : symbol(std::move(name)) {}
  Dimension(const char* name) : symbol(name) {}

  std::optional<std::int64_t> size;
  std::string symbol;
};

struct KERNLAP_API Graph {
  struct Input {
    std::string name;
    DataType data = DataType::float32;
    std::optional<std::vector<Dimension>> dimensions;  ///< Empty if even their number is open.
  };

  // Each of these returns `name`, which is also that of the tensor that it adds.
  std::string input(std::string name, std::vector<Dimension> dimensions, DataType data = DataType::float32);
  /// Throws Error if there is a constant of that name.
  std::string data(std::string name, Tensor value);
  std::string add(std::string type, std::string name, std::vector<std::string> operands, Attributes attributes = {});

  std::vector<Input> inputs;
  std::map<std::string, Tensor> constants;
  std::vector<Node> nodes;  ///< In any order.
  std::vector<std::string> outputs;
  int opset = 27;  ///< The version of ONNX that says what the nodes mean.
};

/// An attribute that holds a graph, for If, Loop, Scan and SequenceMap. Its nodes may read the tensors around it.
KERNLAP_API Attribute subgraph(Graph graph);
/// Null for any other attribute. It lasts while a copy of the attribute does.
KERNLAP_API const Graph* subgraph_in(const Attribute& attribute);

/// With float16, a network made from the graph keeps its weights and most results in that type, and sums in float32.
/// Its inputs and outputs stay as they are. With float32, it is exact again. Throws Error for any other type.
KERNLAP_API Graph with_precision(Graph graph, DataType precision);

/// Reads a model, and any external weights from inside its folder. Its inputs become float32 or int64, as do constants
/// of booleans and of 8 to 32 bit integers. Throws Error, naming the file. A build without KERNLAP_BUILD_ONNX lacks it.
KERNLAP_API Graph load_onnx(const std::filesystem::path& file);
/// With Types::stored, nothing is converted, and the weights are mapped: their files must not change while the graph,
/// or a network made from it, lives.
KERNLAP_API Graph load_onnx(const std::filesystem::path& file, Types types);

}  // namespace kernlap
