// Reads a ModelProto into a Graph. Data of a type that kernlap lacks becomes a node of a type that no registry has, so
// that compiling lists it with the unsupported operators, and only if an output needs it.
#include "engine/onnx/load.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/graph/data_types.hpp"
#include "engine/graph/layer.hpp"
#include "engine/onnx/functions.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "engine/onnx/widen.hpp"

namespace kernlap::onnx {
namespace {

constexpr int kOldestOpset = 6;
constexpr int kNewestOpset = 27;

StoredNode unreadable(const std::string& name, std::string_view what) {
  return {{name, std::string(what), {}, {name}, {{graph::kUnreadableAttribute, 1}}}};
}

/// PyTorch lists the modules around a node, and then the node: "['', 'encoder', 'encoder.layer.0', 'linear_3']".
std::string module_in(std::string_view scopes) {
  const std::size_t end = scopes.rfind("', '");
  const std::size_t begin = end == std::string_view::npos || end == 0 ? end : scopes.rfind('\'', end - 1);
  return begin < end ? std::string(scopes.substr(begin + 1, end - begin - 1)) : std::string();
}

Dimension read_dimension(Reader message) {
  Dimension dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1): dimension.size = message.get_int64(); break;
      case bytes_field(2): dimension.symbol = message.get_string(); break;
      default: message.skip();
    }
  }
  // Converters write all of these for "any size".
  if (dimension.size < 0) dimension.size.reset();
  if (dimension.symbol == "?" || dimension.symbol == "None") dimension.symbol.clear();
  return dimension;
}

struct ValueInfo {
  std::string name;
  std::optional<std::int64_t> element;  ///< Empty for a sequence, a map or an optional.
  std::optional<std::vector<Dimension>> dimensions;
};

void read_tensor_type(Reader message, ValueInfo& info) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1): info.element = message.get_int64(); break;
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
  ModelReader(Home& home, bool reads_modules) : home_(home), reads_modules_(reads_modules) {}

  Model read(Reader message) && {
    std::optional<Reader> graph;
    std::optional<std::int64_t> opset;
    bool has_version = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case number_field(1): has_version = message.get_int64() >= 0; break;
        case bytes_field(7): graph = message.get_message(); break;
        case bytes_field(8): read_opset(message.get_message(), opset); break;
        case bytes_field(25): read_function(message.get_message()); break;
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
    StoredGraph stored = read_graph(*graph, 0);
    stored.graph.opset = static_cast<int>(*opset);
    model_.graph = inline_functions(stored, functions_);
    return std::move(model_);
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

  StoredGraph read_graph(Reader message, std::size_t depth) {
    if (depth > graph::kDeepestSubgraph)
      throw Error(fmt::format("its subgraphs nest over {} deep", graph::kDeepestSubgraph));
    StoredGraph stored;
    std::vector<ValueInfo> inputs;
    std::vector<NamedTensor> initializers;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): stored.nodes.push_back(read_node(message.get_message(), depth)); break;
        case bytes_field(5): initializers.push_back(home_.read_tensor(message.get_message())); break;
        case bytes_field(11): inputs.push_back(read_value_info(message.get_message())); break;
        case bytes_field(12): stored.graph.outputs.push_back(read_value_info(message.get_message()).name); break;
        case bytes_field(15): initializers.push_back(home_.read_sparse_tensor(message.get_message())); break;
        default: message.skip();
      }
    }
    std::set<std::string> with_default;
    for (const auto& [name, element_type, value] : initializers) {
      with_default.insert(name);
      value ? void(stored.graph.data(name, *value)) : stored.nodes.push_back(unreadable(name, element_type));
    }
    for (auto& [name, element, dimensions] : inputs) {
      const std::optional<DataType> data = graph::from_onnx(element.value_or(0));
      // A subgraph's inputs are whatever its node gives it.
      Graph::Input input{name, data.value_or(DataType::float32), std::move(dimensions)};
      if (with_default.contains(name)) {
        if (data && depth == 0) model_.optional_inputs.push_back(std::move(input));
      } else if (data || depth > 0) {
        stored.graph.inputs.push_back(std::move(input));
      } else {
        stored.nodes.push_back(
            unreadable(name, element ? graph::onnx_type_name(*element) : "a sequence, map or optional"));
      }
    }
    return stored;
  }

  void read_function(Reader message) {
    Function function;
    StoredNode header;
    std::string domain;
    std::string_view bad_element;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): header.type = message.get_string(); break;
        case bytes_field(4): function.inputs.push_back(message.get_string()); break;
        case bytes_field(5): function.outputs.push_back(message.get_string()); break;
        case bytes_field(7): function.nodes.push_back(read_node(message.get_message(), 0)); break;
        case bytes_field(10): domain = message.get_string(); break;
        case bytes_field(11): read_attribute(message.get_message(), header, bad_element, 0); break;
        case bytes_field(13): header.overload = message.get_string(); break;
        default: message.skip();
      }
    }
    function.defaults = std::move(header.attributes);
    // Otherwise its calls stay, and are listed as unsupported.
    if (bad_element.empty()) functions_[{qualified(domain, header.type), header.overload}] = std::move(function);
  }

  StoredNode read_node(Reader message, std::size_t depth) {
    StoredNode node;
    std::map<std::string, std::string> metadata;
    std::string domain;
    std::string_view bad_element;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): node.inputs.push_back(message.get_string()); break;
        case bytes_field(2): node.outputs.push_back(message.get_string()); break;
        case bytes_field(3): node.name = message.get_string(); break;
        case bytes_field(4): node.type = message.get_string(); break;
        case bytes_field(5): read_attribute(message.get_message(), node, bad_element, depth); break;
        case bytes_field(7): domain = message.get_string(); break;
        case bytes_field(8): node.overload = message.get_string(); break;
        case bytes_field(9): read_entry(message.get_message(), metadata); break;
        default: message.skip();
      }
    }
    node.type = qualified(domain, node.type);
    if (!bad_element.empty()) node.type += fmt::format(" of {}", bad_element);
    if (std::string module = module_in(metadata["pkg.torch.onnx.name_scopes"]); reads_modules_ && !module.empty())
      node.attributes[graph::kModuleAttribute] = std::move(module);
    return node;
  }

  /// Lists of tensors or graphs, and types, are left out: no supported operator needs them.
  void read_attribute(Reader message, StoredNode& node, std::string_view& bad_element, std::size_t depth) {
    enum Kind : std::uint8_t { kFloat = 1, kInteger = 2, kText = 3, kFloats = 6, kIntegers = 7, kTexts = 8 };
    std::string name;
    std::string reference;
    std::int64_t kind = 0;
    std::optional<Attribute> single;
    std::shared_ptr<const StoredGraph> inner;
    std::vector<float> floats;
    std::vector<std::int64_t> integers;
    std::vector<std::string> texts;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case bytes_field(1): name = message.get_string(); break;
        case float_field(2): single = message.get_float(); break;
        case number_field(3): single = message.get_int64(); break;
        case bytes_field(4): single = message.get_string(); break;
        case bytes_field(6): inner = std::make_shared<StoredGraph>(read_graph(message.get_message(), depth + 1)); break;
        case bytes_field(5):
        case bytes_field(22): {
          const NamedTensor tensor = message.tag() == 5 ? home_.read_tensor(message.get_message())
                                                        : home_.read_sparse_tensor(message.get_message());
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
        case bytes_field(21): reference = message.get_string(); break;
        default: message.skip();
      }
    }
    if (name.starts_with(graph::kOwnPrefix)) return;
    if (inner) node.graphs[name] = inner;
    if (!reference.empty()) {
      node.references[name] = reference;
      return;
    }
    // A proto3 writer leaves out zeros and empty text.
    if (kind == kFloats || !floats.empty()) single = std::move(floats);
    if (kind == kIntegers || !integers.empty()) single = std::move(integers);
    if (kind == kTexts || !texts.empty()) single = std::move(texts);
    if (!single && kind == kFloat) single = 0.0;
    if (!single && kind == kInteger) single = std::int64_t{0};
    if (!single && kind == kText) single = std::string();
    if (single) node.attributes[name] = std::move(*single);
  }

  Home& home_;
  const bool reads_modules_;
  Model model_;
  Functions functions_;
};

/// `read` gets the file's one message.
template <class Read>
auto read_file(const std::filesystem::path& file, std::string_view kind, bool maps, Read read) {
  Home home(file, maps);
  const std::string_view contents = home.contents();
  try {
    if (contents.empty()) throw Error("it is empty");
    refuse_lfs_pointer(contents, "it");
    return read(home, Reader(contents.data(), contents.size()));
  } catch (const protozero::exception&) {
    // Writers begin with the first field, which is a number in both kinds.
    throw Error(fmt::format(
        "{}: {}", file.string(),
        contents.front() == '\x08' ? "it is cut short or damaged" : fmt::format("it is not an ONNX {}", kind)));
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace

Model load_model(const std::filesystem::path& file, bool maps) {
  return read_file(file, "model", maps,
                   [&](Home& home, Reader message) { return ModelReader(home, maps).read(message); });
}

Tensor load_tensor(const std::filesystem::path& file) {
  return read_file(file, "tensor", false, [&](Home& home, Reader message) {
    const NamedTensor tensor = home.read_tensor(message);
    if (!tensor.value)
      throw Error(fmt::format("it is not an ONNX tensor of a supported type, but holds {}", tensor.element_type));
    return *tensor.value;
  });
}

}  // namespace kernlap::onnx

kernlap::Graph kernlap::load_onnx(const std::filesystem::path& file) { return load_onnx(file, Types::widened); }

kernlap::Graph kernlap::load_onnx(const std::filesystem::path& file, Types types) {
  Graph graph = onnx::load_model(file, types == Types::stored).graph;
  if (types == Types::widened) onnx::widen(graph);
  return graph;
}
