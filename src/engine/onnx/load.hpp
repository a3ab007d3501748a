// What `kernlap model` and the provider need of ONNX's files, beyond load_onnx. Failures throw Error, naming the file.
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

inline bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// A node's type, as a Graph has it.
inline std::string qualified(const std::string& domain, const std::string& type) {
  return is_default_domain(domain) ? type : domain + '.' + type;
}

}  // namespace kernlap::onnx
