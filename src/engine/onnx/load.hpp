// What `kernlap model` needs of ONNX's files, beyond load_onnx. Failures throw Error, naming the file.
#pragma once

#include "kernlap/graph.hpp"

namespace kernlap::onnx {

struct Model {
  Graph graph;
  /// Inputs with a default value, which the graph has as a constant.
  std::vector<Graph::Input> optional_inputs;
};

/// With the types that the file declares. With `maps`, as for Types::stored.
Model load_model(const std::filesystem::path& file, bool maps);

/// From a file that holds one TensorProto.
Tensor load_tensor(const std::filesystem::path& file);

}  // namespace kernlap::onnx
