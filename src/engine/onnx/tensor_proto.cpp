#include "engine/onnx/tensor_proto.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

#include "base/mapped_file.hpp"
#include "engine/graph/element_types.hpp"

namespace kernlap::onnx {
namespace {

namespace fs = std::filesystem;

struct TensorFields {
  std::string name;
  Shape shape;
  std::int64_t type = 0;
  std::vector<float> floats;
  std::vector<std::int64_t> integers;
  std::optional<std::string_view> raw;
  std::map<std::string, std::string> external;
  bool is_external = false;
};

void read_entry(Reader message, std::map<std::string, std::string>& entries) {
  std::string key;
  std::string value;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): key = message.get_string(); break;
      case bytes_field(2): value = message.get_string(); break;
      default: message.skip();
    }
  }
  entries[key] = value;
}

TensorFields read_fields(Reader message) {
  TensorFields fields;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1):
      case bytes_field(1): append(message, fields.shape); break;
      case number_field(2): fields.type = message.get_int64(); break;
      case float_field(4):
      case bytes_field(4): append(message, fields.floats); break;
      case number_field(5):  // int32_data, int64_data and uint64_data.
      case bytes_field(5):
      case number_field(7):
      case bytes_field(7):
      case number_field(11):
      case bytes_field(11): append(message, fields.integers); break;
      case bytes_field(8): fields.name = message.get_string(); break;
      case bytes_field(9): fields.raw = bytes_of(message); break;
      case bytes_field(13): read_entry(message.get_message(), fields.external); break;
      case number_field(14): fields.is_external = message.get_int64() == 1; break;
      default: message.skip();
    }
  }
  return fields;
}

Tensor from_raw(const Shape& shape, const graph::ElementType& element, DataType data, std::string_view raw) {
  const TensorType type{data, shape};
  if (raw.size() != type.count() * element.bytes)
    throw Error(fmt::format("{} needs {} bytes, and it has {}", type.text(), type.count() * element.bytes, raw.size()));
  if (raw.size() == type.bytes()) return Tensor::of_bytes(type, std::as_bytes(std::span(raw)));
  std::vector<std::int64_t> values(type.count());
  for (std::size_t index = 0; index < values.size(); ++index) {
    std::memcpy(&values[index], raw.data() + index * element.bytes, element.bytes);
    values[index] = element.narrowed(values[index]);
  }
  return Tensor::of_integers(shape, std::move(values));
}

std::size_t size_entry(const TensorFields& fields, const std::string& key, std::size_t value) {
  const auto entry = fields.external.find(key);
  if (entry == fields.external.end()) return value;
  const std::string& text = entry->second;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error(fmt::format("the {} of its external data, '{}', is not a number", key, text));
  return value;
}

/// Links are followed, and must end inside too, or beside the file that the model is a link to.
fs::path external_path(const std::string& location, const Home& home) {
  const fs::path& folder = home.folder;
  std::error_code error;
  const fs::path file = fs::weakly_canonical(folder / location, error);
  const auto is_inside = [&](const fs::path& path) {
    const fs::path below = path.lexically_normal().lexically_relative(folder);
    return !below.empty() && *below.begin() != "..";
  };
  if (error || !(is_inside(file) || (is_inside(folder / location) && file.parent_path() == home.store))) {
    throw Error(fmt::format("its external weights, '{}', are outside the model's folder {}. Copy them into it",
                            location, folder.string()));
  }
  if (!fs::is_regular_file(file, error))
    throw Error(fmt::format("its external weights are missing: there is no file {}", file.string()));
  return file;
}

Tensor from_external(TensorFields& fields, const graph::ElementType& element, DataType data, const Home& home) {
  const fs::path path = external_path(fields.external["location"], home);
  const MappedFile file(path);
  refuse_lfs_pointer(file.text(), path.string());
  const std::size_t offset = size_entry(fields, "offset", 0);
  const std::size_t length = size_entry(fields, "length", TensorType{data, fields.shape}.count() * element.bytes);
  if (offset > file.text().size() || length > file.text().size() - offset) {
    throw Error(fmt::format("{} is cut short: it has {} bytes, and {} are needed at offset {}", path.string(),
                            file.text().size(), length, offset));
  }
  return from_raw(fields.shape, element, data, file.text().substr(offset, length));
}

}  // namespace

void refuse_lfs_pointer(std::string_view contents, const std::string& subject) {
  if (contents.size() < 1024 && contents.find("version https://git-lfs") != std::string_view::npos)
    throw Error(subject + " is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`");
}

Home::Home(const fs::path& file) : folder(fs::canonical(fs::absolute(file).parent_path())) {
  std::error_code no_path;  // As for a file in memory.
  store = fs::canonical(file, no_path).parent_path();
}

NamedTensor read_tensor(Reader message, const Home& home) {
  TensorFields fields = read_fields(message);
  const graph::ElementType& element = graph::element_type(fields.type);
  NamedTensor tensor{fields.name, element.name};
  if (!element.held_as) return tensor;
  try {
    if (fields.is_external) {
      tensor.value = from_external(fields, element, *element.held_as, home);
    } else if (fields.raw) {
      tensor.value = from_raw(fields.shape, element, *element.held_as, *fields.raw);
    } else {
      tensor.value = element.held_as == DataType::float32
                         ? Tensor::of_floats(fields.shape, std::move(fields.floats))
                         : Tensor::of_integers(fields.shape, std::move(fields.integers));
    }
  } catch (const Error& error) {
    throw Error(fmt::format("the tensor '{}': {}", fields.name, error.what()));
  }
  return tensor;
}

}  // namespace kernlap::onnx
