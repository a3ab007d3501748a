#include "cli/model_runner/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "cli/model_runner/npy.hpp"
#include "engine/ops/cast.hpp"

namespace kernlap::model {
namespace {

struct Assignment {
  std::string name;
  std::string value;
};

/// Both a name and a path may hold '=', so the model's own names decide where to split.
Assignment split_assignment(const std::string& text, const Graph& graph, std::string_view usage) {
  std::error_code ignored;
  std::size_t end = std::filesystem::exists(text, ignored) ? std::string::npos : text.find('=');
  for (const Graph::Input& input : graph.inputs) {
    if (text.starts_with(input.name + '=') && (end == std::string::npos || end < input.name.size()))
      end = input.name.size();
  }
  if (end != std::string::npos) return {text.substr(0, end), text.substr(end + 1)};
  if (graph.inputs.size() == 1) return {graph.inputs.front().name, text};
  throw Error(fmt::format("'{}' names no input. Write {}", text, usage));
}

/// "1x3x224x224", or as Python prints it: "[1, 3, 224, 224]", "(3,)".
Shape parse_shape(const std::string& text) {
  const auto refusal = [&] { return Error(fmt::format("'{}' is not a shape. Write one as 1x3x224x224", text)); };
  std::string_view rest = text;
  const auto skip = [&](std::string_view word) {
    const bool found = rest.starts_with(word);
    rest.remove_prefix(found ? word.size() : 0);
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    return found;
  };
  skip("");
  const std::string_view closing = skip("[") ? "]" : skip("(") ? ")" : skip("{") ? "}" : "";
  const auto is_at_end = [&] { return closing.empty() ? rest.empty() : skip(closing); };
  Shape shape;
  while (!is_at_end()) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) throw refusal();
    rest.remove_prefix(end - rest.data());
    skip("");
    const bool is_separated = skip(",") || skip("x") || skip("X") || skip("*") || skip("\u00d7");
    if (is_separated && rest.empty()) throw refusal();
  }
  if (!rest.empty()) throw refusal();
  return shape;
}

void take_optional_inputs(const std::vector<std::string>& assignments, onnx::Model& model) {
  for (const Graph::Input& input : model.optional_inputs) {
    const auto names_it = [&](const std::string& text) { return text.starts_with(input.name + '='); };
    if (std::ranges::any_of(assignments, names_it) && model.graph.constants.erase(input.name) > 0)
      model.graph.inputs.push_back(input);
  }
}

/// False if no input has a dimension of that name.
bool fix_symbol(Graph& graph, const std::string& symbol, const Shape& size) {
  bool is_used = false;
  for (Graph::Input& input : graph.inputs) {
    for (Dimension& dimension : input.dimensions ? std::span(*input.dimensions) : std::span<Dimension>()) {
      if (symbol.empty() || dimension.symbol != symbol) continue;
      if (size.size() != 1) throw Error(fmt::format("'{0}' is one dimension. Write --shape {0}=N", symbol));
      if (dimension.size) throw Error(fmt::format("--shape names '{}' twice", symbol));
      dimension.size = size.front();
      is_used = true;
    }
  }
  return is_used;
}

/// Integers, such as an image's, suit an input of floats.
Tensor load_input(const std::string& name, const std::filesystem::path& file, const onnx::Model& model) {
  Tensor tensor = lower_case(file.extension().string()) == ".pb" ? onnx::load_tensor(file) : load_npy(file);
  if (!model.input_elements.contains(name)) return tensor;
  const graph::ElementType& element = *model.input_elements.at(name);
  if (element.held_as == DataType::float32) return ops::cast(tensor, DataType::float32);
  if (tensor.type().data == DataType::float32)
    throw Error(fmt::format("the input '{}' is {}, but {} holds floats. Save it with that type", name, element.name,
                            file.string()));
  for (const std::int64_t value : tensor.integers()) {
    if (element.name == "bool" ? value != 0 && value != 1 : element.narrowed(value) != value)
      throw Error(fmt::format("the input '{}' is {}, which cannot hold the {} in {}", name, element.name, value,
                              file.string()));
  }
  return tensor;
}

}  // namespace

Arguments::Arguments(const std::vector<std::string>& words) {
  for (const std::string& word : words)
    values_[word.substr(0, word.find('='))].push_back(word.substr(word.find('=') + 1));
}

CompileOptions compile_options(const Arguments& arguments, onnx::Model& model) {
  Graph& graph = model.graph;
  take_optional_inputs(arguments.all("input"), model);
  CompileOptions options{.fuse = !arguments.has("no-fuse"),
                         .tune = arguments.has("tune") && arguments.one("pass") != "trace",
                         .queues = static_cast<unsigned>(std::stoul(arguments.one("queues")))};
  if (arguments.has("kernels")) options.form = arguments.one("kernels") == "gpu" ? KernelForm::gpu : KernelForm::cpu;
  for (const std::string& node : arguments.all("on-host")) options.on_host.insert(node);
  for (const std::string& text : arguments.all("shape")) {
    const auto [name, shape] = split_assignment(text, graph, "--shape NAME=1x3x224x224");
    const bool is_input = std::ranges::count(graph.inputs, name, &Graph::Input::name) > 0;
    if (!is_input && fix_symbol(graph, name, parse_shape(shape))) continue;
    if (!options.shapes.emplace(name, parse_shape(shape)).second)
      throw Error(fmt::format("--shape names '{}' twice", name));
  }
  for (const std::string& text : arguments.all("input")) {
    const auto [name, file] = split_assignment(text, graph, "--input NAME=FILE.npy");
    if (!options.values.emplace(name, load_input(name, file, model)).second)
      throw Error(fmt::format("--input names '{}' twice", name));
  }
  return options;
}

}  // namespace kernlap::model
