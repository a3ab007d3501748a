#include "cli/model_runner/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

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

/// Integers, such as an image's, suit an input of floats. Floats for integers are left for compiling to refuse.
Tensor suited(Tensor tensor, const std::string& name, const Graph& graph) {
  const auto input = std::ranges::find(graph.inputs, name, &Graph::Input::name);
  return input != graph.inputs.end() && input->data == DataType::float32 ? ops::cast(tensor, input->data) : tensor;
}

}  // namespace

Arguments::Arguments(const std::vector<std::string>& words) {
  for (const std::string& word : words)
    values_[word.substr(0, word.find('='))].push_back(word.substr(word.find('=') + 1));
}

CompileOptions compile_options(const Arguments& arguments, const Graph& graph) {
  CompileOptions options{.fuse = !arguments.has("no-fuse"),
                         .tune = arguments.has("tune") && arguments.one("pass") != "trace",
                         .queues = static_cast<unsigned>(std::stoul(arguments.one("queues")))};
  if (arguments.has("kernels")) options.form = arguments.one("kernels") == "gpu" ? KernelForm::gpu : KernelForm::cpu;
  for (const std::string& node : arguments.all("on-host")) options.on_host.insert(node);
  for (const std::string& text : arguments.all("shape")) {
    const auto [name, shape] = split_assignment(text, graph, "--shape NAME=1x3x224x224");
    if (!options.shapes.emplace(name, parse_shape(shape)).second)
      throw Error(fmt::format("--shape names '{}' twice", name));
  }
  for (const std::string& text : arguments.all("input")) {
    const auto [name, file] = split_assignment(text, graph, "--input NAME=FILE.npy");
    if (!options.values.emplace(name, suited(load_npy(file), name, graph)).second)
      throw Error(fmt::format("--input names '{}' twice", name));
  }
  return options;
}

}  // namespace kernlap::model
