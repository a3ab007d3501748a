#pragma once

#include "kernlap/operator.hpp"

namespace kernlap::graph {

/// What the caller says about a graph's inputs: see CompileOptions.
struct Given {
  std::map<std::string, Shape> shapes;
  std::map<std::string, Tensor> values;
  /// Whether a small input that decides a shape may have no value. It is then read back from the device in each run.
  bool may_lack_values = false;
};

/// The graph's inputs, with every dimension settled. Throws Error if `given` does not fit them.
std::vector<Value> input_types(const Graph& graph, const Given& given, std::vector<std::string>& warnings);

/// Throws Error unless `input` can be of this type, whatever the other inputs are.
void check_input(const Graph::Input& input, const TensorType& type);

/// The position of an input. Throws Error, listing them, if there is none of that name.
std::size_t find_input(const std::vector<Value>& inputs, std::string_view name);

}  // namespace kernlap::graph
