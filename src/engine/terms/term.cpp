#include "engine/terms/term.hpp"

#include "engine/terms/builder.hpp"

namespace kernlap::ops {

Term::Term(Builder& builder, Value value) : builder_(&builder), value_(std::make_shared<Value>(std::move(value))) {}

Term::Term(Builder& builder, Terms items)
    : builder_(&builder), items_(std::make_shared<const Terms>(std::move(items))) {}

const Terms& Term::items() const {
  if (!items_) throw Error("it is given a tensor where a sequence or an optional is needed");
  return *items_;
}

const std::shared_ptr<Value>& Term::shared_value() const {
  if (!value_)
    throw Error(items_ ? "it is given a sequence or an optional where a tensor is needed" : "an input is missing");
  return value_;
}

Tensor Term::known() const { return value().constant ? *value().constant : builder_->known(*this); }

Tensor Term::observed() const { return value().constant ? *value().constant : builder_->observed(*this); }

std::int64_t Term::integer() const {
  require(count() == 1, "its input '{}' is {}, and must be one number", value().name, value().type.text());
  return elements<std::int64_t>(known()).front();
}

double Term::real() const {
  require(count() == 1, "its input '{}' is {}, and must be one number", value().name, value().type.text());
  return elements<double>(known()).front();
}

Term Term::like(double number) const { return constant(tensor_from({data()}, std::vector{number})); }

Term Term::constant(const Tensor& tensor) const { return {*builder_, constant_value(tensor)}; }

Terms Term::ops(std::size_t outputs, const std::string& type, Terms others, Attributes attributes) const {
  shared_value();
  others.insert(others.begin(), *this);
  return builder_->add(type, std::move(others), std::move(attributes), outputs);
}

Term Term::op(const std::string& type, Terms others, Attributes attributes) const {
  return ops(1, type, std::move(others), std::move(attributes)).front();
}

Term Term::cast(DataType to) const { return to == data() ? *this : op("Cast", {}, {{"to", graph::traits(to).onnx}}); }

Term Term::reshape(const Shape& sizes) const {
  return sizes == shape() ? *this : op("Reshape", {list(sizes)}, {{"allowzero", 1}});
}

Term Term::along(std::int64_t axis, std::int64_t whole_rank) const {
  Shape sizes = shape();
  sizes.resize(std::max(whole_rank - static_cast<std::int64_t>(axis_in(axis, whole_rank)), rank()), 1);
  return reshape(sizes);
}

Term Term::transpose(const Shape& order) const {
  return order == first_axes(rank()) ? *this : op("Transpose", {}, {{"perm", order}});
}

Term Term::move_axis(std::int64_t from, std::int64_t to) const {
  Shape order = first_axes(rank());
  const auto moved = static_cast<std::int64_t>(axis_in(from, rank()));
  std::erase(order, moved);
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(axis_in(to, rank())), moved);
  return transpose(order);
}

Term Term::expand(const Shape& sizes) const { return sizes == shape() ? *this : op("Expand", {list(sizes)}); }

Term Term::slice(std::int64_t axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
  if (begin == 0 && end == size(axis) && step == 1) return *this;
  return op("Slice", {list({begin}), list({end}), list({axis}), list({step})});
}

Term Term::pad(std::int64_t axis, std::int64_t before, std::int64_t after, double fill) const {
  return before == 0 && after == 0 ? *this : op("Pad", {list({before, after}), like(fill), list({axis})});
}

Term Term::reduce(const std::string& type, const Shape& axes) const {
  return axes.empty() ? *this : op(type, {list(axes)});
}

Term concat(const Terms& parts, std::int64_t axis) {
  require(!parts.empty(), "it has no tensors to join");
  return parts.front().op("Concat", {parts.begin() + 1, parts.end()}, {{"axis", axis}});
}

const Term& Call::operator[](std::size_t index) const {
  require(index < terms.size() && terms[index], "input {} is missing", index);
  return terms[index];
}

Term Call::filled(const TensorType& wanted, double number) const {
  return constant(tensor_from({wanted.data}, std::vector{number})).expand(wanted.shape);
}

Term Call::counting(std::int64_t count) const {
  const auto number = [&](std::int64_t value) { return constant(Tensor::of_integers({}, {value})); };
  return number(0).op("Range", {number(count), number(1)});
}

}  // namespace kernlap::ops
