// Arithmetic on shapes, and the checks that operators share. Failures throw Error.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "kernlap/operator.hpp"

namespace kernlap::ops {

template <class... Values>
void require(bool condition, fmt::format_string<Values...> fault, Values&&... values) {
  if (!condition) throw Error(fmt::format(fault, std::forward<Values>(values)...));
}

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) { return divide_up(value, step) * step; }

/// Of the sizes from `begin` up to `end`.
std::int64_t product(const Shape& shape, std::size_t begin = 0, std::size_t end = SIZE_MAX);
std::string text_of(const Shape& shape);
/// By NumPy's rule.
Shape broadcast(const Shape& first, const Shape& second);

/// Negative axes count from the end.
std::size_t axis_in(std::int64_t axis, std::size_t rank);
std::vector<std::size_t> distinct_axes(const std::vector<std::int64_t>& axes, std::size_t rank);
/// 0, 1, ...
std::vector<std::int64_t> first_axes(std::size_t count);

/// A list that older opsets give as an attribute, and newer ones as an input.
std::optional<std::vector<std::int64_t>> list_from(const Layer& layer, std::string_view attribute, std::size_t input);
/// Requires that no number is so large that arithmetic on sizes could overflow.
void require_modest(std::span<const std::int64_t> numbers, std::string_view name);

void require_floats(const Layer& layer);
/// Gives the first output this shape, and the first input's data type.
void set_result(Layer& layer, Shape shape);
Value scalar_value(float value);

/// Calls `use` with a tensor's elements, as a span of either type.
template <class Use>
auto with_elements(const Tensor& tensor, Use use) {
  return tensor.type().data == DataType::float32 ? use(tensor.floats()) : use(tensor.integers());
}
inline Tensor tensor_of(Shape shape, std::vector<float> values) {
  return Tensor::of_floats(std::move(shape), std::move(values));
}
inline Tensor tensor_of(Shape shape, std::vector<std::int64_t> values) {
  return Tensor::of_integers(std::move(shape), std::move(values));
}

}  // namespace kernlap::ops
