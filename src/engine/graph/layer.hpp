// What the passes share about layers.
#pragma once

#include "kernlap/operator.hpp"

namespace kernlap::graph {

/// Kernels index with 32 bits, and round their ranges up.
inline constexpr std::int64_t kMaxElements = 2'000'000'000;

inline constexpr std::size_t kDeepestSubgraph = 32;

// Attributes that kernlap puts on a node for itself. A file cannot set them.
inline constexpr std::string_view kOwnPrefix = "kernlap.";
/// The module that the exporter says the node came from.
inline constexpr const char* kModuleAttribute = "kernlap.module";
/// The tensors that the node reads which load_onnx has widened, and ONNX's numbers for their own types.
inline constexpr const char* kWidenedAttribute = "kernlap.widened";
inline constexpr const char* kStoredAttribute = "kernlap.stored";
/// For a GroupQueryAttention whose cache the network keeps: how many tokens that holds.
inline constexpr const char* kCapacityAttribute = "kernlap.capacity";
/// For the nodes of a graph whose float32 is to be computed in float16.
inline constexpr const char* kHalvedAttribute = "kernlap.halved";
/// For the node that stands in for a tensor of a type that kernlap lacks. Its type says which.
inline constexpr const char* kUnreadableAttribute = "kernlap.unreadable";

/// In bytes.
struct MemoryLimits {
  std::size_t tensor = 0;
  std::size_t total = 0;
};

/// From Layer::known.
class UnknownContents : public Error {
 public:
  explicit UnknownContents(std::string name)
      : Error("the contents of '" + name + "' must be known when the network is compiled"), tensor(std::move(name)) {}
  std::string tensor;
};

/// Its message begins with a node's name.
class NodeError : public Error {
  using Error::Error;
};

/// Inside a catch block: throws a NodeError for `layer`, unless what was caught is one already.
[[noreturn]] void rethrow_for(const Layer& layer);

/// Its attributes, as text that differs if they do. Of a tensor, only the type counts.
std::string attributes_text(const Layer& layer);

/// Throws Error unless `results` are what `layer` should give.
void check_results(const Layer& layer, const std::vector<Tensor>& results);

}  // namespace kernlap::graph
