#include "cli/model_runner/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <charconv>
#include <deque>
#include <ostream>

#include "base/mapped_file.hpp"
#include "base/output_file.hpp"
#include "engine/graph/elements.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/onnx/tensor_proto.hpp"

namespace kernlap::model {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

std::uint64_t unsigned_from(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index)
    value = value << 8 | static_cast<std::uint8_t>(bytes[bytes.size() - 1 - index]);
  return value;
}

/// What follows a key in the header, which is a Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t value = header.find_first_not_of(' ', header.find(':', header.find(key)) + 1);
  if (header.find(key) == std::string_view::npos || value == std::string_view::npos || value == 0)
    throw Error(fmt::format("its header has no '{}'", key));
  return header.substr(value);
}

Shape shape_in(std::string_view header) {
  std::string_view rest = after_key(header, "shape");
  Shape shape;
  for (;;) {
    rest.remove_prefix(std::min(rest.find_first_not_of("(, L"), rest.size()));
    if (rest.starts_with(')')) return shape;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
    if (error != std::errc()) throw Error("its header's shape is damaged");
    rest.remove_prefix(end - rest.data());
  }
}

struct Element {
  explicit Element(std::string_view header) {
    const std::string_view rest = after_key(header, "descr");
    if (rest.starts_with('[')) throw Error("it holds records, not numbers");
    const std::string_view name = rest.substr(1, rest.find(rest.front(), 1) - 1);
    const auto all = graph::all_data_types();
    const auto found = name.size() == 3 ? std::ranges::find(all, name.substr(1), &graph::DataTraits::numpy) : all.end();
    if (found == all.end())
      throw Error(
          fmt::format("its type '{}' is not supported. Save it with .astype('float32') or .astype('int64')", name));
    data = found->data;
    big_endian = name[0] == '>';
  }

  DataType data;
  bool big_endian;
};

Tensor decode(const Element& element, const Shape& shape, std::string_view data) {
  const TensorType type{element.data == DataType::boolean ? DataType::uint8 : element.data, shape};
  if (data.size() < type.bytes())
    throw Error(fmt::format("it is cut short: its values need {} bytes, and it has {}", type.bytes(), data.size()));
  if (data.substr(type.bytes()).starts_with(kNpyMagic)) throw Error("it holds several arrays. Save one to a file");
  const std::span stored = std::as_bytes(std::span(data)).first(type.bytes());
  std::vector<std::byte> bytes(stored.begin(), stored.end());
  const std::size_t size = TensorType{type.data}.bytes();
  for (std::size_t at = 0; at < bytes.size() && element.big_endian; at += size)
    std::ranges::reverse(std::span(bytes).subspan(at, size));
  return graph::tensor_owning(type, std::move(bytes)).converted(element.data);
}

Tensor parse_npy(std::string_view contents) {
  onnx::refuse_lfs_pointer(contents, "it");
  if (!contents.starts_with(kNpyMagic)) throw Error("it is not a .npy file. Save it with numpy.save");
  const std::size_t start = contents.substr(kNpyMagic.size()).starts_with('\1') ? 10 : 12;
  const std::size_t length = contents.size() < start ? 0 : unsigned_from(contents.substr(8, start - 8));
  if (contents.size() < start + length) throw Error("it is cut short, in its header");
  const std::string_view header = contents.substr(start, length);

  Shape shape = shape_in(header);
  if (!after_key(header, "fortran_order").starts_with("True"))
    return decode(Element(header), shape, contents.substr(start + length));
  std::ranges::reverse(shape);
  const Tensor reversed = decode(Element(header), shape, contents.substr(start + length));
  ops::Remap transpose = ops::whole(shape);
  std::ranges::reverse(transpose.axes);
  return ops::apply(transpose, reversed);
}

std::string npy_text(const Tensor& given) {
  constexpr std::size_t kPreamble = 10;
  const DataType data = given.type().data;
  const Tensor tensor = given.converted(graph::traits(data).numpy.empty() ? graph::widened(data) : data);
  const graph::DataTraits& element = graph::traits(tensor.type().data);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", element.bits == 8 ? '|' : '<',
                  element.numpy, fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  header.append(63 - (kPreamble + header.size()) % 64, ' ') += '\n';
  std::string text = std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
                     static_cast<char>(header.size() / 256) + header;
  return text.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(const std::filesystem::path& file, int flags) {
  int code = 0;
  Archive archive(zip_open(file.c_str(), flags, &code), zip_discard);
  if (!archive)
    throw Error(
        fmt::format("{}: {}", file.string(),
                    flags == ZIP_RDONLY ? "it is a zip archive that is cut short or damaged" : "it cannot be written"));
  return archive;
}

std::string contents_of(zip_t* archive, zip_uint64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!member) throw Error(zip_strerror(archive));
  std::string contents;
  std::vector<char> piece(1 << 16);
  for (zip_int64_t size = 0; (size = zip_fread(member.get(), piece.data(), piece.size())) != 0;
       contents.append(piece.data(), size)) {
    if (size < 0) throw Error(zip_file_strerror(member.get()));
  }
  return contents;
}

}  // namespace

Tensor load_npy(const std::filesystem::path& file) {
  const MappedFile mapped(file);
  try {
    return parse_npy(mapped.text());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

void save_npy(const std::filesystem::path& file, const Tensor& tensor) {
  write_file(file, [&](std::ostream& out) { out << npy_text(tensor); });
}

bool is_npz(const std::filesystem::path& file) { return MappedFile(file).text().starts_with("PK"); }

Arrays load_npz(const std::filesystem::path& file) {
  const Archive archive = open_archive(file, ZIP_RDONLY);
  Arrays arrays;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const char* stored = zip_get_name(archive.get(), index, ZIP_FL_ENC_RAW);
    std::string name = stored != nullptr ? stored : "";
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    try {
      arrays[name] = parse_npy(contents_of(archive.get(), index));
    } catch (const Error& error) {
      throw Error(fmt::format("{}: the array '{}': {}", file.string(), name, error.what()));
    }
  }
  return arrays;
}

void save_npz(const std::filesystem::path& file, const Arrays& arrays) {
  std::deque<std::string> texts;  // The archive reads them as it closes.
  Archive archive = open_archive(file, ZIP_CREATE | ZIP_TRUNCATE);
  const auto refuse = [&] {
    throw Error(fmt::format("cannot write {}: {}", file.string(), zip_strerror(archive.get())));
  };
  for (const auto& [name, tensor] : arrays) {
    const std::string& text = texts.emplace_back(npy_text(tensor));
    zip_source_t* source = zip_source_buffer(archive.get(), text.data(), text.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) refuse();
  }
  if (zip_close(archive.get()) != 0) refuse();
  std::ignore = archive.release();
}

}  // namespace kernlap::model
