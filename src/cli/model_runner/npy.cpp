#include "cli/model_runner/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <ostream>

#include "base/mapped_file.hpp"
#include "base/output_file.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "engine/ops/remap.hpp"

namespace kernlap::model {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian = false) {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index)
    value = value << 8 | static_cast<std::uint8_t>(bytes[big_endian ? index : bytes.size() - 1 - index]);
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
    if (name.size() == 3) {
      big_endian = name[0] == '>';
      kind = name[1];
      bytes = name[2] - '0';
    }
    if (std::string_view("fiub").find(kind) == std::string_view::npos || bytes > 8 || !std::has_single_bit(bytes) ||
        (kind == 'f' && bytes == 1)) {
      throw Error(
          fmt::format("its type '{}' is not supported. Save it with .astype('float32') or .astype('int64')", name));
    }
  }

  float as_float(std::uint64_t bits) const {
    if (bytes == 8) return static_cast<float>(std::bit_cast<double>(bits));
    if (bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                       : exponent == 0 ? std::ldexp(fraction, -24)
                                       : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
  }

  std::int64_t as_integer(std::uint64_t bits) const {
    const std::size_t spare = 64 - 8 * bytes;
    if (kind == 'i') return static_cast<std::int64_t>(bits << spare) >> spare;
    if (bits > INT64_MAX) throw Error(fmt::format("it holds {}, which is beyond int64", bits));
    return static_cast<std::int64_t>(bits);
  }

  bool big_endian = false;
  char kind = '?';
  std::size_t bytes = 0;
};

Tensor decode(const Element& element, const Shape& shape, std::string_view data) {
  const std::size_t count = TensorType{DataType::float32, shape}.count();
  if (data.size() < count * element.bytes)
    throw Error(
        fmt::format("it is cut short: its values need {} bytes, and it has {}", count * element.bytes, data.size()));
  if (data.substr(count * element.bytes).starts_with(kNpyMagic))
    throw Error("it holds several arrays. Save one to a file");
  const auto values = [&](auto convert) {
    std::vector<decltype((element.*convert)(0))> result(count);
    for (std::size_t at = 0; at < count; ++at)
      result[at] =
          (element.*convert)(unsigned_from(data.substr(at * element.bytes, element.bytes), element.big_endian));
    return result;
  };
  return element.kind == 'f' ? Tensor::of_floats(shape, values(&Element::as_float))
                             : Tensor::of_integers(shape, values(&Element::as_integer));
}

Tensor parse_npy(std::string_view contents) {
  onnx::refuse_lfs_pointer(contents, "it");
  if (contents.starts_with("PK")) throw Error("it is a zip archive, such as .npz. Save one array with numpy.save");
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
  constexpr std::size_t kPreamble = 10;
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   tensor.type().data == DataType::float32 ? "<f4" : "<i8",
                                   fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  header.append(63 - (kPreamble + header.size()) % 64, ' ') += '\n';
  write_file(file, [&](std::ostream& out) {
    out << kNpyMagic << '\1' << '\0' << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256)
        << header;
    out.write(reinterpret_cast<const char*>(tensor.bytes().data()), std::ssize(tensor.bytes()));
  });
}

}  // namespace kernlap::model
