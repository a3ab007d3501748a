// TopK, NonZero and Unique.
#include "engine/ops/built_in.hpp"
#include "engine/ops/host/counted.hpp"

namespace kernlap::ops {
namespace {

/// With NaN above everything.
template <class Number>
bool comes_before(Number a, Number b) {
  return a < b || (a == a && b != b);
}

std::size_t top_axis(const Layer& layer) { return axis_in(layer.integer("axis", -1), layer.shape(0).size()); }

void infer_top(Layer& layer) {
  const Shape wanted = layer.has("k") ? Shape{layer.integer("k")} : list_in(layer.known(1));
  Shape shape = layer.shape(0);
  std::int64_t& size = shape[top_axis(layer)];
  require(wanted.size() == 1 && wanted[0] >= 0 && wanted[0] <= size, "it cannot take {} of {}", fmt::join(wanted, ", "),
          size);
  size = wanted[0];
  set_result(layer, shape);
  if (layer.outputs.size() > 1) layer.outputs[1].type = {DataType::int64, shape};
}

std::vector<Tensor> fold_top(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  const std::size_t axis = top_axis(layer);
  const std::int64_t length = layer.shape(0)[axis];
  const std::int64_t taken = type.shape[axis];
  const std::int64_t inner = product(type.shape, axis + 1);
  const bool largest = layer.integer("largest", 1) != 0;
  return graph::with_number(type.data, [&]<class Number>(Number) {
    const std::vector<Number> all = elements<Number>(layer.known(0));
    std::vector<Number> values(type.count());
    Shape indices(type.count());
    for (std::int64_t line = 0; line < product(type.shape, 0, axis) * inner; ++line) {
      const auto value = [&](std::int64_t index) {
        return all[(line / inner * length + index) * inner + line % inner];
      };
      Shape order = first_axes(length);
      std::ranges::partial_sort(order, order.begin() + taken, [&](std::int64_t a, std::int64_t b) {
        const bool is_less = comes_before(value(a), value(b));
        return is_less || comes_before(value(b), value(a)) ? is_less != largest : a < b;
      });
      for (std::int64_t rank = 0; rank < taken; ++rank) {
        const std::int64_t at = (line / inner * taken + rank) * inner + line % inner;
        values[at] = value(indices[at] = order[rank]);
      }
    }
    return std::vector{tensor_from(type, values), tensor_from({DataType::int64, type.shape}, indices)};
  });
}

/// The positions of what is not zero, and their count.
void infer_find(Layer& layer) {
  layer.outputs[0].type = {DataType::int64, {product(layer.shape(0))}};
  layer.outputs[1].type = {DataType::int64};
}

std::vector<Tensor> fold_find(const Layer& layer) {
  Shape found;
  for (std::int64_t at = 0; const double value : elements<double>(layer.known(0))) {
    if (value != 0) found.push_back(at);
    ++at;
  }
  return {padded_list(layer.outputs[0], found), Tensor::of_integers({}, {std::ssize(found)})};
}

Terms lower_non_zero(const Call& call) {
  const Terms found = call[0].ops(2, "kernlap.Find");
  const Shape sizes = call[0].rank() > 0 ? call[0].shape() : Shape{1};
  Shape strides;
  while (strides.size() < sizes.size()) strides.push_back(product(sizes, strides.size() + 1));
  const Term positions = found[0].slice(0, 0, observed_count(found[1]));
  if (sizes.size() == 1) return {positions.unsqueeze(0)};
  return {(positions / positions.list(strides).unsqueeze(1)).op("Mod", {positions.list(sizes).unsqueeze(1)})};
}

/// Of a matrix's rows: where each distinct one is first, which of those each row is, how many each has, and their
/// count.
void infer_distinct(Layer& layer) {
  for (Value& output : layer.outputs) output.type = {DataType::int64, {layer.shape(0)[0]}};
  layer.outputs[3].type.shape.clear();
}

std::vector<Tensor> fold_distinct(const Layer& layer) {
  const std::int64_t width = layer.shape(0)[1];
  std::vector<Shape> groups;
  graph::with_number(layer.input(0).type.data, [&]<class Number>(Number) {
    const std::vector<Number> all = elements<Number>(layer.known(0));
    const auto is_before = [&](std::int64_t a, std::int64_t b) {
      return std::ranges::lexicographical_compare(std::span(all).subspan(a * width, width),
                                                  std::span(all).subspan(b * width, width), comes_before<Number>);
    };
    Shape order = first_axes(layer.shape(0)[0]);
    std::ranges::stable_sort(order, is_before);
    for (const std::int64_t row : order)
      (groups.empty() || is_before(groups.back()[0], row) ? groups.emplace_back() : groups.back()).push_back(row);
  });
  if (layer.integer("sorted", 1) == 0) std::ranges::sort(groups);
  Shape firsts;
  Shape counts;
  Shape inverse(layer.shape(0)[0]);
  for (const Shape& group : groups) {
    for (const std::int64_t row : group) inverse[row] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  return {padded_list(layer.outputs[0], firsts), list_tensor(inverse), padded_list(layer.outputs[2], counts),
          Tensor::of_integers({}, {std::ssize(groups)})};
}

Terms lower_unique(const Call& call) {
  const Term x = call.has("axis") ? call[0] : call[0].reshape({call[0].count()});
  const std::int64_t axis = call.integer("axis", 0);
  const Term rows = x.move_axis(axis, 0);
  const Terms found =
      rows.reshape({rows.size(0), product(rows.shape(), 1)}).ops(4, "kernlap.Distinct", {}, call.attributes);
  const std::int64_t count = observed_count(found[3]);
  const Term firsts = found[0].slice(0, 0, count);
  return {x.gather(axis, firsts), firsts, found[1], found[2].slice(0, 0, count)};
}

}  // namespace

void add_selection(Definitions& all) {
  all.push_back({"TopK", "axis k largest sorted", {infer_top, fold_top}});
  all.push_back({"kernlap.Find", "", {infer_find, fold_find}});
  all.push_back(composed("NonZero", "", lower_non_zero));
  all.push_back({"kernlap.Distinct", "", {infer_distinct, fold_distinct}});
  all.push_back(composed("Unique", "axis sorted", lower_unique));
}

}  // namespace kernlap::ops
