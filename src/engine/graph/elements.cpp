#include "engine/graph/elements.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace kernlap::graph {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (std::is_same_v<To, std::uint64_t> && value >= 0x1p63 && value < 0x1p64) return static_cast<To>(value);
    return static_cast<To>(std::fabs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MIN);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number.
  }
}

float from_half(std::uint16_t bits) {
  const std::uint32_t rest = (bits & 0x7fffU) << 13;
  // The product moves the exponent's bias from 15 to 127, and normalises what is subnormal.
  const float size =
      rest >= 0x0f800000 ? std::bit_cast<float>(rest | 0x7f800000) : std::bit_cast<float>(rest) * 0x1p112F;
  return bits >> 15 != 0 ? -size : size;
}

std::uint16_t to_half(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::fabs(value);
  if (!(size < 65520)) return static_cast<std::uint16_t>(sign | (std::isnan(value) ? 0x7e00 : 0x7c00));
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  // A fraction that rounds up to 2 carries into the exponent.
  const auto fraction = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + fraction));
}

float from_bfloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::uint16_t to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>(std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/// Calls `use` with a zero of the C++ type that has the same bits as `data`, which is one of those that C++ has.
template <class Use>
void with_stored(DataType data, Use use) {
  switch (data) {
    case DataType::float32: return use(float{});
    case DataType::float64: return use(double{});
    case DataType::int8: return use(std::int8_t{});
    case DataType::int16: return use(std::int16_t{});
    case DataType::int32: return use(std::int32_t{});
    case DataType::int64: return use(std::int64_t{});
    case DataType::uint16: return use(std::uint16_t{});
    case DataType::uint32: return use(std::uint32_t{});
    case DataType::uint64: return use(std::uint64_t{});
    default: return use(std::uint8_t{});
  }
}

}  // namespace

template <class Number>
std::vector<Number> elements(const Tensor& tensor) {
  const DataType data = tensor.type().data;
  std::vector<Number> values(tensor.type().count());
  const auto read = [&]<class Stored>(Stored, auto decode) {
    const auto* stored = reinterpret_cast<const Stored*>(tensor.bytes().data());
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = convert<Number>(decode(stored[at]));
  };
  if (data == DataType::float16 || data == DataType::bfloat16) {
    read(std::uint16_t{}, data == DataType::float16 ? from_half : from_bfloat);
  } else if (is_packed(data)) {
    const int sign = data == DataType::int4 ? 8 : 0;
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = convert<Number>(((std::to_integer<int>(tensor.bytes()[at / 2]) >> at % 2 * 4 & 15) ^ sign) - sign);
  } else {
    with_stored(data, [&](auto zero) { read(zero, std::identity()); });
  }
  return values;
}

template <class Number>
Tensor tensor_from(TensorType type, const std::vector<Number>& values) {
  if (values.size() != type.count())
    throw Error(fmt::format("a tensor of {} needs {} values, not {}", type.text(), type.count(), values.size()));
  std::vector<std::byte> bytes(type.bytes());
  const auto write = [&](auto encode) {
    auto* stored = reinterpret_cast<decltype(encode(Number{}))*>(bytes.data());
    for (std::size_t at = 0; at < values.size(); ++at) stored[at] = encode(values[at]);
  };
  if (type.data == DataType::float16) {
    write([](Number value) { return to_half(convert<double>(value)); });
  } else if (type.data == DataType::bfloat16) {
    write([](Number value) { return to_bfloat(convert<float>(value)); });
  } else if (type.data == DataType::boolean) {
    write([](Number value) { return value != 0; });
  } else if (is_packed(type.data)) {
    for (std::size_t at = 0; at < values.size(); ++at)
      bytes[at / 2] |= static_cast<std::byte>(convert<std::uint8_t>(values[at]) & 15) << at % 2 * 4;
  } else {
    with_stored(type.data, [&]<class Stored>(Stored) { write([](Number value) { return convert<Stored>(value); }); });
  }
  return tensor_owning(std::move(type), std::move(bytes));
}

template std::vector<float> elements(const Tensor&);
template std::vector<double> elements(const Tensor&);
template std::vector<std::int64_t> elements(const Tensor&);
template std::vector<std::uint64_t> elements(const Tensor&);
template Tensor tensor_from(TensorType, const std::vector<float>&);
template Tensor tensor_from(TensorType, const std::vector<double>&);
template Tensor tensor_from(TensorType, const std::vector<std::int64_t>&);
template Tensor tensor_from(TensorType, const std::vector<std::uint64_t>&);

Tensor tensor_owning(TensorType type, std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return Tensor::sharing(std::move(type), *owner, owner);
}

}  // namespace kernlap::graph

kernlap::Tensor kernlap::Tensor::converted(DataType data) const {
  if (data == type_.data) return *this;
  return graph::with_number(type_.data, [&]<class Number>(Number) {
    return graph::tensor_from({data, type_.shape}, graph::elements<Number>(*this));
  });
}
