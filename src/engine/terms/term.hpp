// What lowerings are written in: an operator's inputs, and the results of the simpler operators that it is made of.
#pragma once

#include "engine/kernels/shapes.hpp"
#include "engine/registry/definition.hpp"

namespace kernlap::ops {

class Builder;
class Term;
using Terms = std::vector<Term>;

/// A tensor or a sequence of them. Copies share it, and a run keeps what a Term stands for while it has one.
class Term {
 public:
  /// For an input that is left out.
  Term() = default;
  Term(Builder& builder, Value value);
  Term(Builder& builder, Terms items);

  explicit operator bool() const { return builder_ != nullptr; }
  bool is_sequence() const { return items_ != nullptr; }
  /// Each throws Error for the other kind.
  const Terms& items() const;
  const std::shared_ptr<Value>& shared_value() const;

  const Value& value() const { return *shared_value(); }
  const Shape& shape() const { return value().type.shape; }
  DataType data() const { return value().type.data; }
  std::int64_t rank() const { return std::ssize(shape()); }
  std::int64_t count() const { return product(shape()); }
  /// Axes may count from the end, here and below.
  std::int64_t size(std::int64_t axis) const { return shape()[axis_in(axis, shape().size())]; }

  /// Its contents: see Builder::known and Builder::observed.
  Tensor known() const;
  Tensor observed() const;
  /// The known contents, which must be one number.
  std::int64_t integer() const;
  double real() const;

  /// A scalar of its type.
  Term like(double number) const;
  Term constant(const Tensor& tensor) const;
  Term list(const Shape& numbers) const { return constant(list_tensor(numbers)); }

  /// An operator of the newest opset, with this as its first input.
  Term op(const std::string& type, Terms others = {}, Attributes attributes = {}) const;
  Terms ops(std::size_t outputs, const std::string& type, Terms others = {}, Attributes attributes = {}) const;

  Term cast(DataType data) const;
  /// As float32, unless it is float64.
  Term precise() const { return data() == DataType::float64 ? *this : cast(DataType::float32); }
  /// A size of -1 is what remains.
  Term reshape(const Shape& sizes) const;
  Term unsqueeze(std::int64_t axis) const { return op("Unsqueeze", {list({axis})}); }
  Term squeeze(std::int64_t axis) const { return op("Squeeze", {list({axis})}); }
  /// With the first axis at `axis` of `rank`, for broadcasting.
  Term along(std::int64_t axis, std::int64_t rank) const;
  Term transpose(const Shape& order) const;
  Term move_axis(std::int64_t from, std::int64_t to) const;
  Term expand(const Shape& sizes) const;
  Term slice(std::int64_t axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const;
  Term pad(std::int64_t axis, std::int64_t before, std::int64_t after, double fill = 0) const;
  Term gather(std::int64_t axis, const Term& indices) const { return op("Gather", {indices}, {{"axis", axis}}); }
  /// With "ReduceSum" or the like, keeping the axes.
  Term reduce(const std::string& type, const Shape& axes) const;
  Term matmul(const Term& other) const { return op("MatMul", {other}); }
  Term where(const Term& yes, const Term& no) const { return op("Where", {yes, no}); }

 private:
  Builder* builder_ = nullptr;
  std::shared_ptr<Value> value_;
  std::shared_ptr<const Terms> items_;
};

inline Term operator+(const Term& a, const Term& b) { return a.op("Add", {b}); }
inline Term operator-(const Term& a, const Term& b) { return a.op("Sub", {b}); }
inline Term operator*(const Term& a, const Term& b) { return a.op("Mul", {b}); }
inline Term operator/(const Term& a, const Term& b) { return a.op("Div", {b}); }
Term concat(const Terms& parts, std::int64_t axis);

/// A layer that is to be lowered.
struct Call : Layer {
  Builder* builder = nullptr;
  Terms terms = {};

  /// Throws Error if that input is left out.
  const Term& operator[](std::size_t index) const;
  Term optional(std::size_t index) const { return index < terms.size() ? terms[index] : Term(); }
  bool wants(std::size_t output) const { return output < outputs.size() && outputs[output]; }
  bool flag(std::string_view attribute, bool fallback = false) const { return integer(attribute, fallback) != 0; }

  Term constant(const Tensor& tensor) const { return {*builder, constant_value(tensor)}; }
  Term filled(const TensorType& type, double number) const;
  /// 0, 1, ... as int64.
  Term counting(std::int64_t count) const;
};

}  // namespace kernlap::ops
