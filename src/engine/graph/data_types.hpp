// One row for each type that a tensor can hold.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "kernlap/tensor.hpp"

namespace kernlap::graph {

struct DataTraits {
  enum class Kind : std::uint8_t { real, boolean, signed_integer, unsigned_integer };

  DataType data;
  std::string_view name;
  Kind kind;
  std::size_t bits;
  std::int64_t onnx;        ///< Its number in TensorProto.DataType.
  std::string_view numpy;   ///< Empty if NumPy lacks it.
  std::string_view stored;  ///< What an OpenCL C pointer to it points to.
  std::string_view format;  ///< Which of prelude.cl's macros load and store it.

  /// For an integer or boolean. That of uint64 is held in the same bits.
  std::int64_t lowest() const;
  std::int64_t highest() const;
};

std::span<const DataTraits> all_data_types();
inline const DataTraits& traits(DataType data) { return all_data_types()[static_cast<std::size_t>(data)]; }
inline std::string_view name_of(DataType data) { return traits(data).name; }
inline bool is_real(DataType data) { return traits(data).kind == DataTraits::Kind::real; }
inline bool is_packed(DataType data) { return traits(data).bits < 8; }
/// See Types::widened.
inline DataType widened(DataType data) { return is_real(data) ? DataType::float32 : DataType::int64; }
/// The same values, with a byte or more for each.
inline DataType unpacked(DataType data) {
  return data == DataType::int4 ? DataType::int8 : data == DataType::uint4 ? DataType::uint8 : data;
}

/// Empty for one that is not supported.
std::optional<DataType> from_onnx(std::int64_t number);
/// Of any type that ONNX has.
std::string_view onnx_type_name(std::int64_t number);

}  // namespace kernlap::graph
