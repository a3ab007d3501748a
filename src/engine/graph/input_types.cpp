#include "engine/graph/input_types.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/graph/data_types.hpp"

namespace kernlap::graph {
namespace {

using Symbols = std::map<std::string, std::int64_t>;

std::string declared_text(const Graph::Input& input) {
  const std::string data = input.data == DataType::float32 ? "" : fmt::format("{} ", name_of(input.data));
  if (!input.dimensions) return fmt::format("{}of any shape", data);
  std::vector<std::string> sizes;
  for (const auto& [size, symbol] : *input.dimensions)
    sizes.push_back(size ? std::to_string(*size) : '[' + (symbol.empty() ? "?" : symbol) + ']');
  return fmt::format("{}{}{}", data, sizes.empty() ? "scalar" : "", fmt::join(sizes, "x"));
}

void match(const Graph::Input& input, const TensorType& type, Symbols& symbols) {
  const auto refuse = [&](const std::string& more = {}) {
    throw Error(fmt::format("the input '{}' is {}, but was given as {}{}", input.name, declared_text(input),
                            type.text(), more));
  };
  if (type.data != input.data) {  // A type's text leaves out float32.
    throw Error(fmt::format("the input '{}' is {}, but was given as {} {}", input.name, name_of(input.data),
                            name_of(type.data), TensorType{.shape = type.shape}.text()));
  }
  if (!input.dimensions) return;
  if (type.shape.size() != input.dimensions->size()) refuse();
  for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
    const auto& [size, symbol] = (*input.dimensions)[axis];
    if (size && *size != type.shape[axis]) refuse();
    if (!symbol.empty() && symbols.emplace(symbol, type.shape[axis]).first->second != type.shape[axis])
      refuse(fmt::format(", where {} is already {}", symbol, symbols[symbol]));
  }
}

/// How to give all the sizes that are still open by their names, or nothing if none has one.
std::string advice_on_symbols(const Graph& graph, Symbols symbols) {
  std::string advice;
  for (const Graph::Input& input : graph.inputs) {
    for (std::size_t axis = 1; input.dimensions && axis < input.dimensions->size(); ++axis) {
      const auto& [size, symbol] = (*input.dimensions)[axis];
      if (!size && !symbol.empty() && symbols.emplace(symbol, 0).second)
        advice += fmt::format(" --shape {}=N", shell_word(symbol));
    }
  }
  return advice.empty() ? advice : ", or give each open size by its name:" + advice;
}

Shape settle(const Graph& graph, const Graph::Input& input, Symbols& symbols, std::vector<std::string>& warnings) {
  const auto refuse = [&] {
    throw Error(
        fmt::format("the input '{0}' is {1}. Choose its shape, with --shape {0}=... or CompileOptions::shapes{2}",
                    input.name, declared_text(input), advice_on_symbols(graph, symbols)));
  };
  if (!input.dimensions) refuse();
  Shape shape;
  for (const auto& [size, symbol] : *input.dimensions) {
    if (size || symbols.contains(symbol)) {
      shape.push_back(size ? *size : symbols[symbol]);
      continue;
    }
    if (!shape.empty()) refuse();
    shape.push_back(1);
    if (!symbol.empty()) symbols[symbol] = 1;
    warnings.push_back(fmt::format("The input '{}' is {}, and no shape was given, so its first dimension is 1.",
                                   input.name, declared_text(input)));
  }
  return shape;
}

bool is_symbol(const Graph& graph, const std::string& name) {
  const auto has_it = [&](const Graph::Input& input) {
    return input.dimensions && std::ranges::count(*input.dimensions, name, &Dimension::symbol) > 0;
  };
  return !name.empty() && std::ranges::count(graph.inputs, name, &Graph::Input::name) == 0 &&
         std::ranges::any_of(graph.inputs, has_it);
}

}  // namespace

void check_input(const Graph::Input& input, const TensorType& type) {
  Symbols symbols;
  match(input, type, symbols);
}

std::size_t find_input(const std::vector<Value>& inputs, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Value& input : inputs) {
    if (input.name == name) return names.size();
    names.push_back(input.name);
  }
  throw Error(
      fmt::format("there is no input named '{}'. {}", name,
                  names.empty() ? "There are none" : fmt::format("The inputs are '{}'", fmt::join(names, "', '"))));
}

std::vector<Value> input_types(const Graph& graph, const Given& given, std::vector<std::string>& warnings) {
  std::vector<Value> inputs;
  inputs.reserve(graph.inputs.size());
  for (const Graph::Input& input : graph.inputs) inputs.push_back({input.name, {input.data}});

  Symbols symbols;
  for (const auto& [name, shape] : given.shapes) {
    if (!is_symbol(graph, name)) {
      inputs[find_input(inputs, name)].type.shape = shape;
    } else if (shape.size() == 1) {
      symbols[name] = shape.front();
    } else {
      throw Error(fmt::format("'{0}' is one dimension. Write --shape {0}=N", name));
    }
  }
  for (const auto& [name, value] : given.values) {
    TensorType& type = inputs[find_input(inputs, name)].type;
    if (given.shapes.contains(name) && type.shape != value.shape()) {
      throw Error(fmt::format("the input '{}' was given the shape {}, but contents of {}", name, type.text(),
                              value.type().text()));
    }
    type = value.type();
  }
  const auto is_given = [&](const Value& input) {
    return given.shapes.contains(input.name) || given.values.contains(input.name);
  };
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (is_given(inputs[index])) match(graph.inputs[index], inputs[index].type, symbols);
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Value& input = inputs[index];
    if (!is_given(input)) input.type.shape = settle(graph, graph.inputs[index], symbols, warnings);
    if (!is_given(input) && !input.type.shape.empty() && input.type.shape.front() == 0) {
      warnings.push_back(
          fmt::format("The input '{}' is {}, which is empty, so nothing is computed from it. If 0 stands for any "
                      "batch, set that dimension in the model.",
                      input.name, input.type.text()));
    }
    try {
      if (input.type.count() == 0) input.constant = Tensor::of_bytes(input.type, {});
    } catch (const Error& error) {
      throw Error(fmt::format("the input '{}': {}", input.name, error.what()));
    }
  }
  return inputs;
}

}  // namespace kernlap::graph
