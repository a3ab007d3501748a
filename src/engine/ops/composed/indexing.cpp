// Operators that read or write at indices. Each turns those into positions of rows, and checks them, on the device.
#include "engine/kernels/window.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

/// Each of `indices`, counted from the start of an axis of `sizes`, which broadcast.
Term checked(const Term& indices, const Shape& sizes) {
  require_integers(indices.value());
  require(indices.count() == 0 || product(sizes) > 0, "it has indices into an empty axis");
  return indices.cast(DataType::int64)
      .op("kernlap.Index", {sizes.size() == 1 ? indices.list(sizes).reshape({}) : indices.list(sizes)});
}

Term take_rows(const Term& rows, const Term& positions) {
  return rows.op("Gather", {positions}, {{"kernlap.is_in_range", 1}});
}

/// Among all the elements of `data`.
Term element_positions(const Call& call, const Term& data, const Term& indices) {
  const std::size_t axis = axis_in(call.integer("axis", 0), data.rank());
  require(indices.rank() == data.rank(), "its indices of {} do not suit its data of {}", text_of(indices.shape()),
          text_of(data.shape()));
  const auto stride = [&](std::size_t of) { return data.list({product(data.shape(), of + 1)}).reshape({}); };
  Term others = data.list({0});
  for (std::int64_t other = 0; other < data.rank(); ++other) {
    if (other == static_cast<std::int64_t>(axis)) continue;
    require(indices.size(other) <= data.size(other), "its indices of {} reach beyond its data of {}",
            text_of(indices.shape()), text_of(data.shape()));
    others = others + call.counting(indices.size(other)).along(other, data.rank()) * stride(other);
  }
  return checked(indices, {data.shape()[axis]}) * stride(axis) + others;
}

/// Among the slices of `data` that the last axis of `indices` picks, after the axes that they share.
Term slice_positions(const Call& call, const Term& data, const Term& indices, std::int64_t shared) {
  const std::int64_t depth = indices.size(-1);
  require(shared >= 0 && shared < indices.rank() && depth <= data.rank() - shared &&
              std::equal(data.shape().begin(), data.shape().begin() + shared, indices.shape().begin()),
          "its indices of {} do not suit its data of {}", text_of(indices.shape()), text_of(data.shape()));
  const Shape sizes(data.shape().begin() + shared, data.shape().begin() + shared + depth);
  Shape strides;
  while (strides.size() < sizes.size()) strides.push_back(product(sizes, strides.size() + 1));
  const Term within = (checked(indices, sizes) * data.list(strides)).reduce("ReduceSum", {-1}).squeeze(-1);
  if (shared == 0) return within;
  const Term batch =
      call.counting(product(data.shape(), 0, shared)).reshape({data.shape().begin(), data.shape().begin() + shared});
  return within + (batch * data.list({product(sizes)})).along(0, within.rank());
}

Term scatter_rows(const Term& data, std::int64_t width, const Term& positions, const Term& updates,
                  const std::string& reduction) {
  if (data.count() == 0) return data;
  return data.reshape({-1, width})
      .op("kernlap.ScatterRows", {positions, updates.reshape({positions.count(), width})}, {{"reduction", reduction}})
      .reshape(data.shape());
}

Terms lower_gather_slices(const Call& call) {
  const std::int64_t shared = call.integer("batch_dims", 0);
  const Term positions = slice_positions(call, call[0], call[1], shared);
  Shape rows(call[0].shape().begin() + shared + call[1].size(-1), call[0].shape().end());
  rows.insert(rows.begin(), product(call[0].shape(), 0, shared + call[1].size(-1)));
  return {take_rows(call[0].reshape(rows), positions)};
}

Terms lower_scatter_slices(const Call& call) {
  const Term positions = slice_positions(call, call[0], call[1], 0);
  return {scatter_rows(call[0], product(call[0].shape(), call[1].size(-1)), positions, call[2],
                       call.text("reduction", "none"))};
}

Terms lower_scatter_elements(const Call& call) {
  require(call[2].shape() == call[1].shape(), "its updates of {} differ from its indices of {}",
          text_of(call[2].shape()), text_of(call[1].shape()));
  return {scatter_rows(call[0], 1, element_positions(call, call[0], call[1]), call[2], call.text("reduction", "none"))};
}

Terms lower_compress(const Call& call) {
  const Term data = call.has("axis") ? call[0] : call[0].reshape({call[0].count()});
  return {data.gather(call.integer("axis", 0), call[1].reshape({call[1].count()}).op("NonZero").squeeze(0))};
}

Terms lower_one_hot(const Call& call) {
  const std::int64_t depth = call[1].integer();
  const std::int64_t axis = call.integer("axis", -1);
  require(depth > 0 && call[2].count() == 2, "it needs a positive depth, and two values");
  const Term indices = call[0].cast(DataType::int64).unsqueeze(axis);
  const Term counted = indices.op("Less", {indices.like(0)}).where(indices + indices.list({depth}), indices);
  const Term values = call[2].reshape({2});
  return {counted.op("Equal", {call.counting(depth).along(axis, indices.rank())})
              .where(values.slice(0, 1, 2), values.slice(0, 0, 1))};
}

Terms lower_reverse_sequence(const Call& call) {
  const Term& x = call[0];
  const std::int64_t axis = call.integer("time_axis", 0);
  const Term times = call.counting(x.size(axis)).along(axis, x.rank());
  const Term lengths = call[1].along(call.integer("batch_axis", 1), x.rank());
  const Term sources = times.op("Less", {lengths}).where(lengths - times - times.like(1), times);
  return {x.op("GatherElements", {sources.expand(x.shape())}, {{"axis", axis}})};
}

Terms lower_max_unpool(const Call& call) {
  const Term& x = call[0];
  const Shape kernel = call.integers("kernel_shape");
  require(x.rank() == std::ssize(kernel) + 2, "its kernel of {} does not suit an input of {}", text_of(kernel),
          text_of(x.shape()));
  Shape shape = windowed_shape(x.size(0), x.size(1), transposed_axes(call, kernel));
  const Shape wanted = call.optional(2) ? list_in(call[2].known()) : shape;
  require(wanted.size() == shape.size(), "its output_shape needs {} sizes", shape.size());
  const Term zeros = call.filled({x.data(), shape}, 0);
  Term result = scatter_rows(zeros, 1, checked(call[1], {zeros.count()}), x, "none");
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) result = result.pad(axis, 0, wanted[axis] - shape[axis]);
  return {result};
}

Terms lower_columns_to_image(const Call& call) {
  const Term& columns = call[0];
  Shape shape = list_in(call[1].known());
  const Shape kernel = list_in(call[2].known());
  const auto taps = static_cast<std::int64_t>(TensorType{columns.data(), kernel}.count());
  require(columns.rank() == 3 && taps > 0 && columns.size(1) % taps == 0, "its input of {} does not have blocks of {}",
          text_of(columns.shape()), text_of(kernel));
  shape.insert(shape.begin(), {columns.size(0), columns.size(1) / taps});
  const Term image = call.filled({columns.data(), shape}, 0);
  const WindowAxes axes = sliding_axes({.attributes = call.attributes, .inputs = {image.value()}}, kernel);
  require(static_cast<std::int64_t>(TensorType{columns.data(), windowed_shape(1, 1, axes)}.count()) == columns.size(2),
          "its input of {} does not have a column for each block of the image", text_of(columns.shape()));
  // What falls in the padding goes to one more pixel, which is then dropped.
  const std::int64_t pixels = product(shape, 2);
  Shape targets;
  for (std::int64_t at = 0; at < taps * columns.size(2); ++at) {
    auto [tap, block] = std::div(at, columns.size(2));
    std::int64_t target = 0;
    for (std::size_t axis = axes.size(); axis-- > 0; tap /= axes[axis].kernel, block /= axes[axis].output) {
      const std::int64_t source = axes[axis].source(block % axes[axis].output, tap % axes[axis].kernel);
      target = source < 0 ? pixels : std::min(target + source * product(shape, axis + 3), pixels);
    }
    targets.push_back(target);
  }
  const std::int64_t planes = shape[0] * shape[1];
  const Term updates = columns.reshape({planes, std::ssize(targets)}).move_axis(0, 1);
  const Term sums = scatter_rows(call.filled({columns.data(), {pixels + 1, planes}}, 0), planes, columns.list(targets),
                                 updates, "add");
  return {sums.slice(0, 0, pixels).move_axis(0, 1).reshape(shape)};
}

}  // namespace

void add_indexing(Definitions& all) {
  all.push_back(composed("Col2Im", "dilations pads strides", lower_columns_to_image));
  all.push_back(composed("Compress", "axis", lower_compress));
  all.push_back(composed("GatherElements", "axis", [](const Call& call) {
    return Terms{take_rows(call[0].reshape({call[0].count()}), element_positions(call, call[0], call[1]))};
  }));
  all.push_back(composed("GatherND", "batch_dims", lower_gather_slices));
  all.push_back(composed("MaxUnpool", "kernel_shape pads strides", lower_max_unpool));
  all.push_back(composed("OneHot", "axis", lower_one_hot));
  all.push_back(composed("ReverseSequence", "batch_axis time_axis", lower_reverse_sequence));
  all.push_back(composed("Scatter", "axis", lower_scatter_elements));
  all.push_back(composed("ScatterElements", "axis reduction", lower_scatter_elements));
  all.push_back(composed("ScatterND", "reduction", lower_scatter_slices));
}

}  // namespace kernlap::ops
