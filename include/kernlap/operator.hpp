// What an operator means, apart from how any device runs it.
#pragma once

#include <functional>

#include "kernlap/graph.hpp"

namespace kernlap {

struct Value {
  std::string name;
  TensorType type = {};
  std::optional<Tensor> constant = {};  ///< Its contents, if they are known.

  /// False for an input that is left out, or an output that nothing uses.
  explicit operator bool() const { return !name.empty() || constant.has_value(); }
};

/// A node whose inputs' types are known. Its functions throw Error for what is missing or of another type.
struct KERNLAP_API Layer {
  std::string name;
  std::string type;
  int opset = 0;
  Attributes attributes;
  std::vector<Value> inputs;
  std::vector<Value> outputs;

  struct {
    /// The elementwise layers that the implementation applies to its result, in order. Only the last one's is stored.
    std::vector<Layer> fused;
    std::string formula;  ///< From Implementation::formula.
  } detail;

  bool has_input(std::size_t index) const { return index < inputs.size() && inputs[index]; }
  const Value& input(std::size_t index) const;
  const Shape& shape(std::size_t index) const { return input(index).type.shape; }
  /// An input's contents. In Operator::infer, this makes the graph's inputs behind it part of the compiled network.
  const Tensor& known(std::size_t index) const;
  /// The output that an implementation stores its result in.
  const Value& result() const { return detail.fused.empty() ? outputs.front() : detail.fused.back().outputs.front(); }

  bool has(std::string_view attribute) const { return attributes.contains(attribute); }
  std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> fallback = {}) const;
  float real(std::string_view attribute, std::optional<float> fallback = {}) const;
  std::string text(std::string_view attribute, std::optional<std::string> fallback = {}) const;
  std::vector<std::int64_t> integers(std::string_view attribute,
                                     std::optional<std::vector<std::int64_t>> fallback = {}) const;
  std::vector<float> reals(std::string_view attribute, std::optional<std::vector<float>> fallback = {}) const;
};

/// Whatever these functions throw is reported with the node's name.
struct Operator {
  /// Checks a layer, and sets the type of each output; there is at least one. It may also set an output's contents, add
  /// constant inputs, and change the shape under which an input is seen. It may be called several times for one node,
  /// and must let what Layer::known throws pass.
  std::function<void(Layer&)> infer;
  /// Optional. The outputs of a layer whose inputs are all known.
  std::function<std::vector<Tensor>(const Layer&)> fold = {};
  /// Optional. From the attributes alone, what is not supported about a node, such as "in 3-D"; or nothing. It lets
  /// compiling list all such nodes at once.
  std::function<std::string(const Layer&)> unsupported = {};
  /// Optional. Floating-point operations; a multiply-add is two.
  std::function<double(const Layer&)> operations = {};
  /// Optional, for one that does not read all of its inputs. The bytes that it must read and write.
  std::function<std::size_t(const Layer&)> bytes = {};
  /// The first output is the first input under another shape, so there is nothing to run, and no
  /// implementation is used.
  bool is_view = false;
};

}  // namespace kernlap
