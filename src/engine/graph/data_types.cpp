#include "engine/graph/data_types.hpp"

#include <algorithm>
#include <array>

namespace kernlap::graph {
namespace {

using enum DataTraits::Kind;

constexpr auto kDataTypes = std::to_array<DataTraits>({
    {DataType::float32, "float32", real, 32, 1, "f4", "float", "PLAIN"},
    {DataType::int64, "int64", signed_integer, 64, 7, "i8", "long", "PLAIN"},
    {DataType::float16, "float16", real, 16, 10, "f2", "ushort", "HALF"},
    {DataType::bfloat16, "bfloat16", real, 16, 16, "", "ushort", "BFLOAT"},
    {DataType::float64, "float64", real, 64, 11, "f8", "double", "PLAIN"},
    {DataType::boolean, "bool", boolean, 8, 9, "b1", "uchar", "PLAIN"},
    {DataType::int4, "int4", signed_integer, 4, 22, "", "uchar", "INT4"},
    {DataType::uint4, "uint4", unsigned_integer, 4, 21, "", "uchar", "UINT4"},
    {DataType::int8, "int8", signed_integer, 8, 3, "i1", "char", "PLAIN"},
    {DataType::uint8, "uint8", unsigned_integer, 8, 2, "u1", "uchar", "PLAIN"},
    {DataType::int16, "int16", signed_integer, 16, 5, "i2", "short", "PLAIN"},
    {DataType::uint16, "uint16", unsigned_integer, 16, 4, "u2", "ushort", "PLAIN"},
    {DataType::int32, "int32", signed_integer, 32, 6, "i4", "int", "PLAIN"},
    {DataType::uint32, "uint32", unsigned_integer, 32, 12, "u4", "uint", "PLAIN"},
    {DataType::uint64, "uint64", unsigned_integer, 64, 13, "u8", "ulong", "PLAIN"},
});
static_assert(std::ranges::is_sorted(kDataTypes, {}, &DataTraits::data));

constexpr auto kUnsupportedTypes = std::to_array<std::pair<std::int64_t, std::string_view>>({
    {8, "string"},
    {14, "complex64"},
    {15, "complex128"},
    {17, "float8e4m3fn"},
    {18, "float8e4m3fnuz"},
    {19, "float8e5m2"},
    {20, "float8e5m2fnuz"},
    {23, "float4e2m1"},
    {24, "float8e8m0"},
    {25, "uint2"},
    {26, "int2"},
});

}  // namespace

std::int64_t DataTraits::lowest() const { return kind == signed_integer ? INT64_MIN >> (64 - bits) : 0; }

std::int64_t DataTraits::highest() const {
  if (kind == boolean) return 1;
  return kind == signed_integer ? ~lowest() : static_cast<std::int64_t>(UINT64_MAX >> (64 - bits));
}

std::span<const DataTraits> all_data_types() { return kDataTypes; }

std::optional<DataType> from_onnx(std::int64_t number) {
  const auto* found = std::ranges::find(kDataTypes, number, &DataTraits::onnx);
  return found != kDataTypes.end() ? std::optional(found->data) : std::nullopt;
}

std::string_view onnx_type_name(std::int64_t number) {
  if (const auto data = from_onnx(number)) return name_of(*data);
  for (const auto& [known, name] : kUnsupportedTypes) {
    if (known == number) return name;
  }
  return "an unknown type";
}

}  // namespace kernlap::graph
