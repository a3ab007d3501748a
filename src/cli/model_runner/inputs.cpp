#include "cli/model_runner/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "cli/model_runner/npy.hpp"
#include "engine/graph/elements.hpp"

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

void take_optional_inputs(onnx::Model& model, const std::function<bool(const std::string&)>& is_named) {
  for (const Graph::Input& input : model.optional_inputs) {
    if (is_named(input.name) && model.graph.constants.erase(input.name) > 0) model.graph.inputs.push_back(input);
  }
}

/// Integers, such as an image's, suit an input of floats.
Tensor as_input(const Tensor& tensor, const Graph::Input& input, const std::string& file) {
  const DataType given = tensor.type().data;
  if (graph::is_real(given) && !graph::is_real(input.data)) {
    throw Error(fmt::format("the input '{}' is {}, but {} holds floats, of {}. Save it with that type", input.name,
                            graph::name_of(input.data), file, graph::name_of(given)));
  }
  Tensor result = tensor.converted(input.data);
  if (given == input.data) return result;
  graph::with_number(given, [&]<class Number>(Number) {
    const std::vector<double> held = graph::elements<double>(result);
    for (std::size_t at = 0; const Number value : graph::elements<Number>(tensor)) {
      const auto wanted = static_cast<double>(value);
      if (graph::is_real(input.data) ? std::isinf(held[at]) != std::isinf(wanted) : held[at] != wanted)
        throw Error(fmt::format("the input '{}' is {}, which cannot hold the {} in {}", input.name,
                                graph::name_of(input.data), value, file));
      ++at;
    }
  });
  return result;
}

/// An archive's arrays go to the inputs of their names, unless one input is named for it.
Arrays arrays_in(const std::string& text, onnx::Model& model, std::string& file) {
  std::error_code absent;
  if (std::filesystem::is_regular_file(file = text, absent) && is_npz(text)) {
    Arrays arrays = load_npz(text);
    take_optional_inputs(model, [&](const std::string& name) { return arrays.contains(name); });
    // numpy.savez gives this name to an array that has none.
    if (arrays.size() == 1 && arrays.contains("arr_0") && model.graph.inputs.size() == 1)
      return {{model.graph.inputs.front().name, arrays["arr_0"]}};
    return arrays;
  }
  const auto [name, path] = split_assignment(text, model.graph, "--input NAME=FILE.npy, or --input FILE.npz");
  file = path;
  if (lower_case(std::filesystem::path(path).extension().string()) == ".pb") return {{name, onnx::load_tensor(path)}};
  if (!is_npz(path)) return {{name, load_npy(path)}};
  const Arrays arrays = load_npz(path);
  if (!arrays.contains(name) && arrays.size() != 1) throw Error(fmt::format("{} has no array named '{}'", path, name));
  return {{name, arrays.contains(name) ? arrays.at(name) : arrays.begin()->second}};
}

}  // namespace

void read_inputs(const Arguments& arguments, onnx::Model& model, CompileOptions& options) {
  const std::vector<Graph::Input>& inputs = model.graph.inputs;
  take_optional_inputs(model, [&](const std::string& name) {
    return std::ranges::any_of(arguments.all("input"),
                               [&](const std::string& text) { return text.starts_with(name + '='); });
  });
  for (const std::string& text : arguments.all("shape")) {
    const auto [name, shape] = split_assignment(text, model.graph, "--shape NAME=1x3x224x224");
    if (!options.shapes.emplace(name, parse_shape(shape)).second)
      throw Error(fmt::format("--shape names '{}' twice", name));
  }
  for (const std::string& text : arguments.all("input")) {
    std::string file;
    for (const auto& [name, tensor] : arrays_in(text, model, file)) {
      const auto input = std::ranges::find(inputs, name, &Graph::Input::name);
      if (!options.values.emplace(name, input != inputs.end() ? as_input(tensor, *input, file) : tensor).second)
        throw Error(fmt::format("--input names '{}' twice", name));
    }
  }
}

Tensor random_tensor(const TensorType& type, std::mt19937& random) {
  const auto drawn = [&](auto distribution) {
    std::vector<decltype(distribution(random))> values(type.count());
    for (auto& value : values) value = distribution(random);
    return graph::tensor_from(type, values);
  };
  return graph::is_real(type.data) ? drawn(std::normal_distribution<float>())
                                   : drawn(std::uniform_int_distribution<std::int64_t>(0, 1));
}

}  // namespace kernlap::model
