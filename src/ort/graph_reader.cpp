#include "ort/graph_reader.hpp"

#include <fmt/format.h>

#include "engine/graph/data_types.hpp"
#include "engine/graph/layer.hpp"
#include "engine/onnx/load.hpp"
#include "engine/passes/support.hpp"

namespace kernlap::ort {
namespace {

using Values = std::vector<Ort::ConstValueInfo>;
using onnx::is_default_domain;

bool has_type(const Ort::ConstValueInfo& value) { return value != nullptr && value.TypeInfo() != nullptr; }

bool is_tensor(const Ort::ConstValueInfo& value) {
  return has_type(value) && value.TypeInfo().GetONNXType() == ONNX_TYPE_TENSOR;
}

std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(),
                         [](const auto& value) { return value != nullptr ? value.GetName() : ""; });
  return names;
}

int opset_of(const Ort::ConstGraph& graph) {
  const int newest = Graph().opset;
  for (const auto& [domain, version] : graph.GetOperatorSets()) {
    if (is_default_domain(domain)) return std::min(static_cast<int>(version), newest);
  }
  return newest;
}

Tensor copy_of(const Ort::ConstValue& tensor) {
  const TensorType type = type_of(tensor);
  return Tensor::of_bytes(type, {static_cast<const std::byte*>(tensor.GetTensorRawData()), type.bytes()});
}

void add_constant(Graph& graph, const Ort::ConstValueInfo& value) {
  if (graph.constants.contains(value.GetName())) return;
  Ort::ConstValue tensor;
  Ort::ThrowOnError(value.GetInitializer(tensor));
  if (tensor == nullptr) throw Error(fmt::format("the tensor '{}' has no value", value.GetName()));
  graph.data(value.GetName(), copy_of(tensor));
}

template <class Value>
Attribute single_in(const Ort::ConstOpAttr& attribute) {
  Value value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class Value>
Attribute list_in(const Ort::ConstOpAttr& attribute) {
  std::vector<Value> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

std::optional<Attribute> attribute_from(const Ort::ConstOpAttr& attribute) {
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT: return single_in<std::int64_t>(attribute);
    case ORT_OP_ATTR_FLOAT: return single_in<float>(attribute);
    case ORT_OP_ATTR_STRING: return single_in<std::string>(attribute);
    case ORT_OP_ATTR_INTS: return list_in<std::int64_t>(attribute);
    case ORT_OP_ATTR_FLOATS: return list_in<float>(attribute);
    case ORT_OP_ATTR_STRINGS: return list_in<std::string>(attribute);
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value tensor;
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
      return copy_of(tensor.GetConst());
    }
    default: return {};
  }
}

Graph body_from(const Ort::ConstGraph& body);

Node node_from(const Ort::ConstNode& source) {
  const std::string domain = source.GetDomain();
  Node node{source.GetName(), onnx::qualified(domain, source.GetOperatorType()), names_of(source.GetInputs()),
            names_of(source.GetOutputs())};
  if (is_default_domain(domain) && source.GetSinceVersion() > Graph().opset) throw Error("its operator is too new");
  for (const Values& values : {source.GetInputs(), source.GetOutputs()}) {
    if (std::ranges::any_of(values, [](const auto& value) { return is_tensor(value) && !data_type_of(value); }))
      throw Error("it has a tensor of an unsupported type");
  }
  for (const Ort::ConstOpAttr& attribute : source.GetAttributes()) {
    std::optional<Attribute> value = attribute_from(attribute);
    if (value && !attribute.GetName().starts_with(graph::kOwnPrefix))
      node.attributes[attribute.GetName()] = std::move(*value);
  }
  for (const auto& [name, body] : source.GetSubgraphs()) node.attributes[name] = subgraph(body_from(body));
  return node;
}

Graph body_from(const Ort::ConstGraph& body) {
  Graph graph{.outputs = names_of(body.GetOutputs()), .opset = opset_of(body)};
  for (const Ort::ConstValueInfo& constant : body.GetInitializers()) add_constant(graph, constant);
  for (std::string& name : names_of(body.GetInputs())) {  // They are whatever its node gives it.
    if (!graph.constants.contains(name)) graph.inputs.push_back({std::move(name)});
  }
  for (const Ort::ConstNode& node : body.GetNodes()) graph.nodes.push_back(node_from(node));
  return graph;
}

/// Without symbols, which ONNX Runtime does not hold a model to.
Graph::Input input_from(const Ort::ConstValueInfo& value) {
  Graph::Input input{value.GetName(), data_type_of(value).value()};
  const auto info = value.TypeInfo().GetTensorTypeAndShapeInfo();
  if (!info.HasShape()) return input;
  input.dimensions.emplace();
  for (const std::int64_t size : info.GetShape())
    input.dimensions->push_back(size >= 0 ? Dimension(size) : Dimension());
  return input;
}

}  // namespace

std::optional<DataType> data_type_of(const Ort::ConstValueInfo& value) {
  return is_tensor(value) ? graph::from_onnx(value.TypeInfo().GetTensorTypeAndShapeInfo().GetElementType())
                          : std::nullopt;
}

TensorType type_of(const Ort::ConstValue& tensor) {
  const auto info = tensor.GetTensorTypeAndShapeInfo();
  const std::optional<DataType> data = graph::from_onnx(info.GetElementType());
  if (!data) throw Error(fmt::format("tensors of {} are not supported", graph::onnx_type_name(info.GetElementType())));
  return {*data, info.GetShape()};
}

Values operands_of(const Ort::ConstNode& node) {
  Values operands = node.GetInputs();
  std::ranges::copy(node.GetImplicitInputs(), std::back_inserter(operands));
  std::erase_if(operands, [](const Ort::ConstValueInfo& value) { return value == nullptr; });
  return operands;
}

bool is_supported(const Ort::ConstNode& node, const Ort::ConstGraph& graph) try {
  static const Registry& registry = *new Registry(Registry::built_in());
  Graph alone{.nodes = {node_from(node)}, .opset = opset_of(graph)};
  const std::vector<std::string> names = names_of(operands_of(node));
  for (const std::string& name : std::set(names.begin(), names.end())) alone.inputs.push_back({name});
  alone.outputs = alone.nodes.front().outputs;
  std::erase(alone.outputs, "");
  passes::check_support(graph::Outline(alone), registry, {});
  return true;
} catch (const std::exception&) {
  return false;
}

Graph graph_of(const Ort::ConstGraph& part, const Ort::ConstNode& fused) {
  Graph graph{.outputs = names_of(fused.GetOutputs()), .opset = opset_of(part)};
  std::ranges::transform(fused.GetInputs(), std::back_inserter(graph.inputs), input_from);
  for (const Ort::ConstNode& node : part.GetNodes()) {
    graph.nodes.push_back(node_from(node));
    for (const Ort::ConstValueInfo& operand : operands_of(node)) {
      if (operand.IsConstantInitializer() &&
          std::ranges::count(graph.inputs, operand.GetName(), &Graph::Input::name) == 0)
        add_constant(graph, operand);
    }
  }
  return graph;
}

}  // namespace kernlap::ort
