#include "kernlap/graph.hpp"

namespace kernlap {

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
