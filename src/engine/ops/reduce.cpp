// Reductions over any axes, global pools among them.
#include <cmath>

#include "engine/ops/built_in.hpp"
#include "engine/ops/lines.hpp"
#include "engine/ops/remap.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

struct Reduction {
  enum class Kind : std::uint8_t { sum, mean, max };
  const char* type;
  Kind kind;
  const char* task;
  const char* kernel;
};

std::vector<bool> reduced_axes(const Layer& layer) {
  const std::size_t rank = layer.shape(0).size();
  if (layer.type.starts_with("Global")) {
    require(rank >= 2, "its input needs a batch and channels");
    std::vector<bool> reduced(rank, true);
    reduced[0] = reduced[1] = false;
    return reduced;
  }
  const Shape axes = list_from(layer, "axes", 1).value_or(Shape());
  std::vector<bool> reduced(rank, axes.empty() && layer.integer("noop_with_empty_axes", 0) == 0);
  for (const std::int64_t axis : axes) reduced[axis_in(axis, rank)] = true;
  return reduced;
}

Shape reduced_shape(const Layer& layer, bool keeps_dimensions) {
  const std::vector<bool> reduced = reduced_axes(layer);
  Shape shape;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis] || keeps_dimensions) shape.push_back(reduced[axis] ? 1 : layer.shape(0)[axis]);
  }
  return shape;
}

Tensor fold_reduction(const Layer& layer, Reduction::Kind kind) {
  const TensorType& type = layer.outputs.front().type;
  const std::vector<std::int32_t> targets = positions(expansion(reduced_shape(layer, true), layer.shape(0)));
  return with_elements(layer.known(0), [&]<class Element>(std::span<const Element> elements) {
    using Limits = std::numeric_limits<Element>;
    using Sum = std::conditional_t<Limits::is_integer, std::uint64_t, double>;
    std::vector<Element> result(type.count(), Limits::is_integer ? Limits::lowest() : -Limits::infinity());
    std::vector<Sum> sums(result.size());
    for (std::size_t at = 0; at < targets.size(); ++at) {
      Element& most = result[targets[at]];
      if (elements[at] > most || std::isnan(elements[at])) most = elements[at];
      sums[targets[at]] += elements[at];
    }
    const auto length = static_cast<Element>(targets.size() / result.size());  // NOLINT(bugprone-integer-division)
    require(kind != Reduction::Kind::mean || length > 0 || !Limits::is_integer, "it takes the mean of no integers");
    for (std::size_t at = 0; at < result.size() && kind != Reduction::Kind::max; ++at)
      result[at] = static_cast<Element>(sums[at]) / (kind == Reduction::Kind::mean ? length : 1);
    return tensor_of(type.shape, std::move(result));
  });
}

/// A launch for each run of neighbouring axes.
void prepare_reduction(Step& step, const Reduction& reduction) {
  const std::vector<bool> reduced = reduced_axes(step.layer());
  Shape shape = step.layer().shape(0);
  Step::Memory source = step.input(0);
  for (std::size_t end = shape.size();;) {
    while (end > 0 && !reduced[end - 1]) --end;
    std::size_t begin = end;
    while (begin > 0 && reduced[begin - 1]) --begin;
    const std::int64_t left = product(shape) / product(shape, begin, end);
    const bool is_last = left == product(step.layer().result().type.shape);
    const Step::Memory target = is_last ? step.result() : step.scratch(left * sizeof(float));
    KernelCall call(step, reduction.kernel, {source, target});
    launch_lines(call, reduction.task, shape, begin, end);
    if (is_last) return;
    for (; end > begin; --end) shape[end - 1] = 1;
    source = target;
  }
}

}  // namespace

void add_reductions(Registry& registry) {
  using Kind = Reduction::Kind;
  for (const Reduction& reduction : {Reduction{"GlobalAveragePool", Kind::mean, "REDUCE_MEAN", "reduce_mean"},
                                     Reduction{"GlobalMaxPool", Kind::max, "REDUCE_MAX", "reduce_max"},
                                     Reduction{"ReduceMax", Kind::max, "REDUCE_MAX", "reduce_max"},
                                     Reduction{"ReduceMean", Kind::mean, "REDUCE_MEAN", "reduce_mean"},
                                     Reduction{"ReduceSum", Kind::sum, "REDUCE_SUM", "reduce_sum"}}) {
    add_operator(
        registry, reduction.type,
        {.infer = [](Layer& layer) { set_result(layer, reduced_shape(layer, layer.integer("keepdims", 1) != 0)); },
         .fold = [reduction](const Layer& layer) { return std::vector{fold_reduction(layer, reduction.kind)}; }},
        {.prepare = [reduction](Step& step) { prepare_reduction(step, reduction); }});
  }
}

}  // namespace kernlap::ops
