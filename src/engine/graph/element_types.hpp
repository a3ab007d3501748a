// ONNX's numbers for the types of elements, which its files and its Cast operator use.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "kernlap/tensor.hpp"

namespace kernlap::graph {

struct ElementType {
  std::string_view name;
  std::optional<DataType> held_as = {};  ///< Empty if it is not supported.
  std::size_t bytes = 0;
  bool is_signed = false;

  /// The integer that the low `bytes` of `value` hold.
  std::int64_t narrowed(std::int64_t value) const {
    const std::size_t spare = 64 - 8 * bytes;
    return is_signed ? value << spare >> spare
                     : static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << spare >> spare);
  }
};

inline const ElementType& element_type(std::int64_t number) {
  constexpr DataType kWhole = DataType::int64;
  static constexpr std::array<ElementType, 17> kTypes{{{"an unknown type"},
                                                       {"float32", DataType::float32, 4},
                                                       {"uint8", kWhole, 1},
                                                       {"int8", kWhole, 1, true},
                                                       {"uint16", kWhole, 2},
                                                       {"int16", kWhole, 2, true},
                                                       {"int32", kWhole, 4, true},
                                                       {"int64", kWhole, 8, true},
                                                       {"string"},
                                                       {"bool", kWhole, 1},
                                                       {"float16"},
                                                       {"float64"},
                                                       {"uint32", kWhole, 4},
                                                       {"uint64"},
                                                       {"complex64"},
                                                       {"complex128"},
                                                       {"bfloat16"}}};
  static constexpr ElementType kLater{"a type of 8 bits or fewer"};
  return number < std::ssize(kTypes) ? kTypes[std::max<std::int64_t>(number, 0)] : kLater;
}

}  // namespace kernlap::graph
