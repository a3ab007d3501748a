#include "kernlap/graph.hpp"

namespace kernlap {

/// A new alternative in Attribute would change the ABI, so a subgraph is the owner of a tensor with no elements.
struct detail::TensorOwner {
  struct GraphDeleter {
    void operator()(const Graph* graph) const { std::default_delete<const Graph>()(graph); }
  };

  static const Graph* graph_of(const Tensor& tensor) {
    return std::get_deleter<GraphDeleter>(tensor.owner_) != nullptr ? static_cast<const Graph*>(tensor.owner_.get())
                                                                    : nullptr;
  }
};

Attribute subgraph(Graph graph) {
  return Tensor::sharing(
      {DataType::float32, {0}}, {},
      std::shared_ptr<const Graph>(new Graph(std::move(graph)), detail::TensorOwner::GraphDeleter()));
}

const Graph* subgraph_in(const Attribute& attribute) {
  const auto* tensor = std::get_if<Tensor>(&attribute);
  return tensor != nullptr ? detail::TensorOwner::graph_of(*tensor) : nullptr;
}

std::string Graph::input(std::string name, std::vector<Dimension> dimensions, DataType data) {
  inputs.push_back({name, data, std::move(dimensions)});
  return name;
}

std::string Graph::data(std::string name, Tensor value) {
  if (!constants.emplace(name, std::move(value)).second)
    throw Error("there is already a constant named '" + name + "'");
  return name;
}

std::string Graph::add(std::string type, std::string name, std::vector<std::string> operands, Attributes attributes) {
  nodes.push_back({name, std::move(type), std::move(operands), {name}, std::move(attributes)});
  return name;
}

}  // namespace kernlap
