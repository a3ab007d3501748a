// Arithmetic on shapes, and the checks that operators share. Failures throw Error.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "engine/graph/elements.hpp"
#include "kernlap/operator.hpp"

namespace kernlap::ops {

using graph::elements;
using graph::is_real;
using graph::name_of;
using graph::tensor_from;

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

/// Requires that all the inputs have one type, which is a kind of float.
void require_floats(const Layer& layer);
void require_integers(const Value& value);
/// Requires that all of `values` have one type, and gives it. Integers of several types give int64, as they did when
/// kernlap had no other.
DataType common_type(std::span<const Value> values);
/// The contents of a tensor of integers.
std::vector<std::int64_t> list_in(const Tensor& tensor);
/// An attribute that holds ONNX's number for a type.
DataType type_attribute(const Layer& layer, std::string_view name, std::optional<DataType> fallback = {});
/// For Operator::unsupported: says so if that attribute names a type that kernlap lacks.
std::function<std::string(const Layer&)> unsupported_type(std::string name);
/// Requires that an attribute is one of `choices`, of which the first is the default.
std::string choice_of(const Layer& layer, std::string_view name, std::initializer_list<std::string_view> choices);

/// Gives the first output this shape, and the first input's data type.
void set_result(Layer& layer, Shape shape);
Value constant_value(const Tensor& tensor);
Value scalar_value(float value);
inline Tensor list_tensor(const std::vector<std::int64_t>& list) {
  return Tensor::of_integers({std::ssize(list)}, list);
}

}  // namespace kernlap::ops
