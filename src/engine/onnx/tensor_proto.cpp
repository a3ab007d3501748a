#include "engine/onnx/tensor_proto.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/graph/elements.hpp"
#include "engine/graph/tensor_owner.hpp"

namespace kernlap::onnx {
namespace {

namespace fs = std::filesystem;

struct TensorFields {
  std::string name;
  Shape shape;
  std::int64_t type = 0;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::int64_t> integers;
  std::optional<std::string_view> raw;
  std::map<std::string, std::string> external;
  bool is_external = false;
};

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
      case double_field(10):
      case bytes_field(10): append(message, fields.doubles); break;
      case bytes_field(13): read_entry(message.get_message(), fields.external); break;
      case number_field(14): fields.is_external = message.get_int64() == 1; break;
      default: message.skip();
    }
  }
  return fields;
}

/// Small floats and packed integers are listed as their bits.
Tensor from_lists(const TensorType& type, const TensorFields& fields) {
  if (type.data == DataType::float32) return graph::tensor_from(type, fields.floats);
  if (type.data == DataType::float64) return graph::tensor_from(type, fields.doubles);
  if (!graph::is_real(type.data) && !graph::is_packed(type.data)) return graph::tensor_from(type, fields.integers);
  const DataType bits = graph::is_real(type.data) ? DataType::uint16 : DataType::uint8;
  return Tensor::of_bytes(type, graph::tensor_from({bits, {std::ssize(fields.integers)}}, fields.integers).bytes());
}

std::size_t size_entry(const std::map<std::string, std::string>& entries, const std::string& key, std::size_t value) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return value;
  const std::string& text = entry->second;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error(fmt::format("the {} of its external data, '{}', is not a number", key, text));
  return value;
}

/// `indices` has either a position for each value, or a row of coordinates.
Tensor made_dense(const Tensor& values, const Tensor& indices, const Shape& shape) {
  constexpr std::size_t kMostElements = 1 << 28;
  const TensorType type{values.type().data, shape};
  if (type.count() > kMostElements) throw Error(fmt::format("it is sparse, with over {} elements", kMostElements));
  const Shape sizes = indices.shape().size() == 1 ? Shape{static_cast<std::int64_t>(type.count())} : shape;
  if (indices.type().count() != values.type().count() * sizes.size()) throw Error("its indices do not suit its values");
  return graph::with_number(type.data, [&]<class Number>(Number) {
    std::vector<Number> dense(type.count());
    auto index = indices.integers().begin();
    for (const Number value : graph::elements<Number>(values)) {
      std::int64_t position = 0;
      for (const std::int64_t size : sizes) {
        if (*index < 0 || *index >= size) throw Error(fmt::format("its index {} is out of range", *index));
        position = position * size + *index++;
      }
      dense[position] = value;
    }
    return graph::tensor_from(type, dense);
  });
}

}  // namespace

void refuse_lfs_pointer(std::string_view contents, const std::string& subject) {
  if (contents.size() < 1024 && contents.find("version https://git-lfs") != std::string_view::npos)
    throw Error(subject + " is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`");
}

Home::Home(const fs::path& file, bool shares)
    : own_(std::make_shared<const MappedFile>(file)),
      shares_(shares),
      folder_(fs::canonical(fs::absolute(file).parent_path())) {
  std::error_code no_path;  // As for a file in memory.
  store_ = fs::canonical(file, no_path).parent_path();
}

/// Links are followed, and must end inside too, or beside the file that the model is a link to.
fs::path Home::external_path(const std::string& location) const {
  std::error_code error;
  const fs::path file = fs::weakly_canonical(folder_ / location, error);
  const auto is_inside = [&](const fs::path& path) {
    const fs::path below = path.lexically_normal().lexically_relative(folder_);
    return !below.empty() && *below.begin() != "..";
  };
  if (error || !(is_inside(file) || (is_inside(folder_ / location) && file.parent_path() == store_))) {
    throw Error(fmt::format("its external weights, '{}', are outside the model's folder {}. Copy them into it",
                            location, folder_.string()));
  }
  if (!fs::is_regular_file(file, error))
    throw Error(fmt::format("its external weights are missing: there is no file {}", file.string()));
  return file;
}

Tensor Home::from_raw(const TensorType& type, std::string_view raw, const File& file) const {
  if (raw.size() != type.bytes())
    throw Error(fmt::format("{} needs {} bytes, and it has {}", type.text(), type.bytes(), raw.size()));
  const std::span bytes = std::as_bytes(std::span(raw));
  // Any byte but 0 is true, and kernels count on that being 1.
  if (type.data == DataType::boolean)
    return Tensor::sharing({DataType::uint8, type.shape}, bytes, file).converted(type.data);
  if (shares_ && reinterpret_cast<std::uintptr_t>(raw.data()) % TensorType{type.data}.bytes() == 0)
    return detail::TensorOwner::make(type, bytes, file);
  Tensor copy = Tensor::of_bytes(type, bytes);
  file->release(raw);
  return copy;
}

Tensor Home::from_external(const TensorType& type, std::map<std::string, std::string>& entries) {
  const fs::path path = external_path(entries["location"]);
  File& file = external_[path];
  if (!file) file = std::make_shared<const MappedFile>(path);
  const std::string_view text = file->text();
  refuse_lfs_pointer(text, path.string());
  const std::size_t offset = size_entry(entries, "offset", 0);
  const std::size_t length = size_entry(entries, "length", type.bytes());
  if (offset > text.size() || length > text.size() - offset) {
    throw Error(fmt::format("{} is cut short: it has {} bytes, and {} are needed at offset {}", path.string(),
                            text.size(), length, offset));
  }
  return from_raw(type, text.substr(offset, length), file);
}

NamedTensor Home::read_tensor(Reader message) {
  TensorFields fields = read_fields(message);
  NamedTensor tensor{fields.name, graph::onnx_type_name(fields.type)};
  const std::optional<DataType> data = graph::from_onnx(fields.type);
  if (!data) return tensor;
  try {
    const TensorType type{*data, fields.shape};
    tensor.value = fields.is_external ? from_external(type, fields.external)
                   : fields.raw       ? from_raw(type, *fields.raw, own_)
                                      : from_lists(type, fields);
  } catch (const Error& error) {
    throw Error(fmt::format("the tensor '{}': {}", fields.name, error.what()));
  }
  return tensor;
}

NamedTensor Home::read_sparse_tensor(Reader message) {
  NamedTensor tensor{"", graph::onnx_type_name(0)};
  Tensor indices;
  Shape shape;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): tensor = read_tensor(message.get_message()); break;
      case bytes_field(2): indices = read_tensor(message.get_message()).value.value_or(Tensor()); break;
      case number_field(3):
      case bytes_field(3): append(message, shape); break;
      default: message.skip();
    }
  }
  try {
    if (tensor.value) tensor.value = made_dense(*tensor.value, indices, shape);
  } catch (const Error& error) {
    throw Error(fmt::format("the tensor '{}': {}", tensor.name, error.what()));
  }
  return tensor;
}

}  // namespace kernlap::onnx
