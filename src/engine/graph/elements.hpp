// The values of a tensor of any type, on the host. Conversions are those of Tensor::converted.
#pragma once

#include "engine/graph/data_types.hpp"

namespace kernlap::graph {

/// `Number` is float, double, std::int64_t or std::uint64_t.
template <class Number>
std::vector<Number> elements(const Tensor& tensor);

template <class Number>
Tensor tensor_from(TensorType type, const std::vector<Number>& values);

/// Takes over `bytes`.
Tensor tensor_owning(TensorType type, std::vector<std::byte> bytes);

/// Calls `use` with a zero of the Number that holds every value of `data`.
template <class Use>
decltype(auto) with_number(DataType data, Use use) {
  if (data == DataType::float64) return use(double{});
  if (is_real(data)) return use(float{});
  return data == DataType::uint64 ? use(std::uint64_t{}) : use(std::int64_t{});
}

}  // namespace kernlap::graph
