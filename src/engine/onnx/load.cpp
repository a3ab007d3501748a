// Reads a ModelProto into a Graph. Data of a type that kernlap lacks becomes a node of a type that no registry has, so
// that compiling lists it with the unsupported operators, and only if an output needs it.
#include <fmt/format.h>

#include <set>

#include "base/mapped_file.hpp"
#include "engine/graph/element_types.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "kernlap/graph.hpp"

namespace kernlap::onnx {
namespace {

constexpr int kOldestOpset = 6;
constexpr int kNewestOpset = 27;

bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::string unsupported_data(std::string_view element_type) { return fmt::format("data of {}", element_type); }

Dimension read_dimension(Reader message) {
  Dimension dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1): dimension.size = message.get_int64(); break;
      case bytes_field(2): dimension.symbol = message.get_string(); break;
      default: message.skip();
    }
  }
  // Converters write both of these for "any size".
  if (dimension.size < 0) dimension.size.reset();
  if (dimension.symbol == "?") dimension.symbol.clear();
  return dimension;
}

struct ValueInfo {
  std::string name;
  const graph::ElementType* element = nullptr;  ///< Null for a sequence, a map or an optional.
  std::optional<std::vector<Dimension>> dimensions;
};

void read_tensor_type(Reader message, ValueInfo& info) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1): info.element = &graph::element_type(message.get_int64()); break;
      case bytes_field(2):
        info.dimensions.emplace();
        for (Reader shape = message.get_message(); shape.next(1, protozero::pbf_wire_type::length_delimited);)
          info.dimensions->push_back(read_dimension(shape.get_message()));
        break;
      default: message.skip();
    }
  }
}

ValueInfo read_value_info(Reader message) {
  ValueInfo info;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): info.name = message.get_string(); break;
      case bytes_field(2):
        for (Reader type = message.get_message(); type.next(1, protozero::pbf_wire_type::length_delimited);)
          read_tensor_type(type.get_message(), info);
        break;
      default: message.skip();
    }
  }
  return info;
}

class ModelReader {
 public:
  explicit ModelReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Graph read(Reader message) && {
    std::optional<Reader> graph;
    std::optional<std::int64_t> opset;
    bool has_version = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case number_field(1): has_version = message.get_int64() >= 0; break;
        case bytes_field(7): graph = message.get_message(); break;
        case bytes_field(8): read_opset(message.get_message(), opset); break;
        default: message.skip();
      }
    }
    if (!graph)
      throw Error(has_version ? "it holds no graph: it is cut short, or is not an ONNX model"
                              : "it is not an ONNX model");
    if (!opset) throw Error("it names no version of ONNX's operators: it is cut short, or older than opset 6");
    if (*opset < kOldestOpset || *opset > kNewestOpset) {
      throw Error(fmt::format(
          "it uses opset {}, and only {} to {} are supported. Export it again, or use onnx.version_converter", *opset,
          kOldestOpset, kNewestOpset));
    }
    graph_.opset = static_cast<int>(*opset);
    read_graph(*graph);
    return std::move(graph_);
  }

 private:
  static void read_opset(Reader message, std::optional<std::int64_t>& opset) {
    std::string domain;
    std::int64_t version = 0;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): domain = message.get_string(); break;
        case number_field(2): version = message.get_int64(); break;
        default: message.skip();
      }
    }
    if (is_default_domain(domain)) opset = std::max(opset.value_or(version), version);
  }

  void read_graph(Reader message) {
    std::vector<ValueInfo> inputs;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): read_node(message.get_message()); break;
        case bytes_field(5): add_initializer(read_tensor(message.get_message(), folder_)); break;
        case bytes_field(11): inputs.push_back(read_value_info(message.get_message())); break;
        case bytes_field(12): graph_.outputs.push_back(read_value_info(message.get_message()).name); break;
        case bytes_field(15): throw Error("it has sparse initializers, which are not supported");
        default: message.skip();
      }
    }
    for (ValueInfo& input : inputs) {
      if (initializers_.contains(input.name)) continue;  // Older models list their weights as inputs too.
      if (input.element != nullptr && input.element->held_as) {
        graph_.inputs.push_back({input.name, *input.element->held_as, std::move(input.dimensions)});
      } else {
        graph_.add(unsupported_data(input.element != nullptr ? input.element->name : "a sequence, map or optional"),
                   input.name, {});
      }
    }
  }

  void add_initializer(NamedTensor tensor) {
    initializers_.insert(tensor.name);
    tensor.value ? graph_.data(tensor.name, *tensor.value)
                 : graph_.add(unsupported_data(tensor.element_type), tensor.name, {});
  }

  void read_node(Reader message) {
    Node& node = graph_.nodes.emplace_back();
    std::string domain;
    std::string_view bad_element;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): node.inputs.push_back(message.get_string()); break;
        case bytes_field(2): node.outputs.push_back(message.get_string()); break;
        case bytes_field(3): node.name = message.get_string(); break;
        case bytes_field(4): node.type = message.get_string(); break;
        case bytes_field(5): read_attribute(message.get_message(), node.attributes, bad_element); break;
        case bytes_field(7): domain = message.get_string(); break;
        default: message.skip();
      }
    }
    if (!is_default_domain(domain)) node.type = domain + '.' + node.type;
    if (!bad_element.empty()) node.type += fmt::format(" of {}", bad_element);
  }

  /// Graphs and lists of tensors are left out: no supported operator has them.
  void read_attribute(Reader message, Attributes& attributes, std::string_view& bad_element) const {
    enum Kind : std::uint8_t { kFloat = 1, kInteger = 2, kText = 3, kFloats = 6, kIntegers = 7, kTexts = 8 };
    std::string name;
    std::int64_t kind = 0;
    std::optional<Attribute> single;
    std::vector<float> floats;
    std::vector<std::int64_t> integers;
    std::vector<std::string> texts;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): name = message.get_string(); break;
        case float_field(2): single = message.get_float(); break;
        case number_field(3): single = message.get_int64(); break;
        case bytes_field(4): single = message.get_string(); break;
        case bytes_field(5): {
          const NamedTensor tensor = read_tensor(message.get_message(), folder_);
          if (tensor.value) single = *tensor.value;
          if (!tensor.value) bad_element = tensor.element_type;
          break;
        }
        case float_field(7):
        case bytes_field(7): append(message, floats); break;
        case number_field(8):
        case bytes_field(8): append(message, integers); break;
        case bytes_field(9): texts.push_back(message.get_string()); break;
        case number_field(20): kind = message.get_int64(); break;
        default: message.skip();
      }
    }
    // A proto3 writer leaves out zeros and empty text.
    if (kind == kFloats || !floats.empty()) single = std::move(floats);
    if (kind == kIntegers || !integers.empty()) single = std::move(integers);
    if (kind == kTexts || !texts.empty()) single = std::move(texts);
    if (!single && kind == kFloat) single = 0.0;
    if (!single && kind == kInteger) single = std::int64_t{0};
    if (!single && kind == kText) single = std::string();
    if (single) attributes[name] = std::move(*single);
  }

  const std::filesystem::path folder_;
  Graph graph_;
  std::set<std::string> initializers_;
};

Graph read_model(std::string_view contents, const std::filesystem::path& folder) {
  if (contents.empty()) throw Error("it is empty");
  refuse_lfs_pointer(contents, "it");
  try {
    return ModelReader(folder).read(Reader(contents.data(), contents.size()));
  } catch (const protozero::exception&) {
    // Every writer begins with ir_version.
    throw Error(contents.front() == '\x08' ? "it is cut short or damaged" : "it is not an ONNX model");
  }
}

}  // namespace
}  // namespace kernlap::onnx

kernlap::Graph kernlap::load_onnx(const std::filesystem::path& file) {
  const MappedFile mapped(file);
  try {
    return onnx::read_model(mapped.text(), std::filesystem::canonical(std::filesystem::absolute(file).parent_path()));
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}
