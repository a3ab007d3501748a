// What the passes share about layers.
#pragma once

#include "kernlap/operator.hpp"

namespace kernlap::graph {

/// Kernels index with 32 bits, and round their ranges up.
inline constexpr std::int64_t kMaxElements = 2'000'000'000;

/// From Layer::known.
class UnknownContents : public Error {
 public:
  explicit UnknownContents(std::string name)
      : Error("the contents of '" + name + "' must be known when the network is compiled"), tensor(std::move(name)) {}
  std::string tensor;
};

/// Inside a catch block: throws an Error that begins with the layer's name.
[[noreturn]] void rethrow_for(const Layer& layer);

/// Throws Error unless `results` are what `layer` should give.
void check_results(const Layer& layer, const std::vector<Tensor>& results);

}  // namespace kernlap::graph
