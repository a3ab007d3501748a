// Reductions over any axes, global pools among them, and searches and running totals along one.
#include <cmath>

#include "base/text.hpp"
#include "engine/kernels/lines.hpp"
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/elementwise.hpp"

namespace kernlap::ops {
namespace {

constexpr const char* kReductionAttributes = "axes keepdims noop_with_empty_axes";

struct Reduction {
  enum class Kind : std::uint8_t { sum, mean, product, max, min };
  const char* type;
  Kind kind;
  const char* task;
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

void infer_reduction(Layer& layer) { set_result(layer, reduced_shape(layer, layer.integer("keepdims", 1) != 0)); }

Tensor fold_reduction(const Layer& layer, Reduction::Kind kind) {
  using enum Reduction::Kind;
  const TensorType& type = layer.outputs.front().type;
  const std::vector<std::int32_t> targets = positions(expansion(reduced_shape(layer, true), layer.shape(0)));
  return graph::with_number(type.data, [&]<class Number>(Number) {
    constexpr bool kIsWhole = std::is_integral_v<Number>;
    using Total = std::conditional_t<kIsWhole, std::uint64_t, double>;
    const graph::DataTraits& element = graph::traits(type.data);
    const Number far = std::numeric_limits<Number>::infinity();
    const std::vector<Number> values = elements<Number>(layer.known(0));
    std::vector<Number> result(type.count(),
                               kIsWhole      ? static_cast<Number>(kind == max ? element.lowest() : element.highest())
                               : kind == max ? -far
                                             : far);
    std::vector<Total> totals(result.size(), kind == product ? 1 : 0);
    for (std::size_t at = 0; at < targets.size(); ++at) {
      Number& extreme = result[targets[at]];
      Total& total = totals[targets[at]];
      extreme = kind == max ? formulas::larger(extreme, values[at]) : formulas::smaller(extreme, values[at]);
      total = kind == product ? total * values[at] : total + values[at];
    }
    const auto length = static_cast<Number>(targets.size() / result.size());  // NOLINT(bugprone-integer-division)
    require(kind != mean || length > 0 || !kIsWhole, "it takes the mean of no integers");
    for (std::size_t at = 0; at < result.size() && kind != max && kind != min; ++at)
      result[at] = static_cast<Number>(totals[at]) / (kind == mean ? length : 1);
    return tensor_from(type, result);
  });
}

/// A launch for each run of neighbouring axes.
void prepare_reduction(Step& step, const Reduction& reduction) {
  const std::vector<bool> reduced = reduced_axes(step.layer());
  Shape shape = step.layer().shape(0);
  Array source = input_array(step, 0);
  const DataType precise = is_real(source.data) && source.data != DataType::float64 ? DataType::float32 : source.data;
  for (std::size_t end = shape.size(), begin = 0;; end = begin) {
    while (end > 0 && !reduced[end - 1]) --end;
    for (begin = end; begin > 0 && reduced[begin - 1];) --begin;
    const bool is_last =
        std::ranges::count(reduced.begin(), reduced.begin() + static_cast<std::ptrdiff_t>(begin), true) == 0;
    const Array target =
        is_last ? result_array(step) : scratch_array(step, precise, product(shape) / product(shape, begin, end));
    KernelCall call(step, lower_case(reduction.task));
    launch_lines(call, reduction.task, std::exchange(source, target), target, shape, begin, end);
    if (is_last) return;
    for (std::size_t axis = begin; axis < end; ++axis) shape[axis] = 1;
  }
}

/// `of` is given the input, and a function that reduces a term over the layer's axes and keeps them.
Definition composed_reduction(
    const char* type, std::function<Term(const Term&, const std::function<Term(const Term&, const char*)>&)> of) {
  const auto lower = [formula = std::move(of)](const Call& call) {
    const std::vector<bool> reduced = reduced_axes(call);
    Shape axes = first_axes(reduced.size());
    std::erase_if(axes, [&](std::int64_t axis) { return !reduced[axis]; });
    const bool stays_whole = !is_real(call[0].data()) && call.type != "ReduceL2" && !call.type.starts_with("ReduceLog");
    const Term x = stays_whole ? call[0].cast(call[0].data() == DataType::uint64 ? DataType::uint64 : DataType::int64)
                               : call[0].precise();
    const Term result = formula(x, [&](const Term& term, const char* how) { return term.reduce(how, axes); });
    return Terms{result.cast(call[0].data()).reshape(call.outputs.front().type.shape)};
  };
  return {type, kReductionAttributes, {infer_reduction}, {}, lower};
}

Term log_sum_exp(const Term& x, const std::function<Term(const Term&, const char*)>& reduce) {
  const Term most = reduce(x, "ReduceMax");
  const Term shift = most.op("IsInf").where(x.like(0), most);
  return reduce((x - shift).op("Exp"), "ReduceSum").op("Log") + shift;
}

std::size_t searched_axis(const Layer& layer) { return axis_in(layer.integer("axis", 0), layer.shape(0).size()); }

void infer_search(Layer& layer) {
  Shape shape = layer.shape(0);
  const auto axis = shape.begin() + static_cast<std::ptrdiff_t>(searched_axis(layer));
  require(std::exchange(*axis, 1) > 0, "its axis is empty");
  if (layer.integer("keepdims", 1) == 0) shape.erase(axis);
  layer.outputs.front().type = {DataType::int64, shape};
}

void prepare_along(Step& step, KernelCall& call, const char* task, std::size_t axis) {
  launch_lines(call, task, input_array(step, 0), result_array(step), step.layer().shape(0), axis, axis + 1);
}

void prepare_search(Step& step) {
  const char* task = step.layer().type == "ArgMax" ? "ARG_MAX" : "ARG_MIN";
  KernelCall call(step, lower_case(task));
  call.define("TAKES_LAST", step.layer().integer("select_last_index", 0) != 0);
  prepare_along(step, call, task, searched_axis(step.layer()));
}

std::size_t running_axis(const Layer& layer) {
  const Shape axis = list_in(layer.known(1));
  require(axis.size() == 1, "it takes one axis, not {}", axis.size());
  return axis_in(axis.front(), layer.shape(0).size());
}

void prepare_running(Step& step) {
  const Layer& layer = step.layer();
  const char* task = layer.type == "CumSum" ? "RUNNING_SUM" : "RUNNING_PRODUCT";
  KernelCall call(step, lower_case(task));
  call.size("EXCLUDES", layer.integer("exclusive", 0) != 0);
  call.size("REVERSES", layer.integer("reverse", 0) != 0);
  prepare_along(step, call, task, running_axis(layer));
}

}  // namespace

void add_reductions(Definitions& all) {
  using enum Reduction::Kind;
  // A mean of means would round integers more than once.
  const auto mean_of_integers = composed_reduction("ReduceMean", [](const Term& x, const auto& reduce) {
    const Term sum = reduce(x, "ReduceSum");
    return sum / sum.like(static_cast<double>(x.count()) / static_cast<double>(sum.count()));
  });
  for (const Reduction& reduction : {Reduction{"GlobalAveragePool", mean, "REDUCE_MEAN"},
                                     {"GlobalMaxPool", max, "REDUCE_MAX"},
                                     {"ReduceMax", max, "REDUCE_MAX"},
                                     {"ReduceMean", mean, "REDUCE_MEAN"},
                                     {"ReduceMin", min, "REDUCE_MIN"},
                                     {"ReduceProd", product, "REDUCE_PRODUCT"},
                                     {"ReduceSum", sum, "REDUCE_SUM"}}) {
    all.push_back({reduction.type,
                   reduction.type[0] == 'R' ? kReductionAttributes : "",
                   {infer_reduction,
                    [reduction](const Layer& layer) { return std::vector{fold_reduction(layer, reduction.kind)}; }},
                   {.prepare = [reduction](Step& step) { prepare_reduction(step, reduction); }}});
    if (reduction.kind == mean)
      all.back().lower = [lower = mean_of_integers.lower](const Call& call) {
        return is_real(call[0].data()) ? Terms() : lower(call);
      };
  }
  all.push_back(composed_reduction("ReduceL1",
                                   [](const Term& x, const auto& reduce) { return reduce(x.op("Abs"), "ReduceSum"); }));
  all.push_back(composed_reduction(
      "ReduceL2", [](const Term& x, const auto& reduce) { return reduce(x * x, "ReduceSum").op("Sqrt"); }));
  all.push_back(composed_reduction("ReduceLogSum",
                                   [](const Term& x, const auto& reduce) { return reduce(x, "ReduceSum").op("Log"); }));
  all.push_back(composed_reduction("ReduceLogSumExp", log_sum_exp));
  all.push_back(composed_reduction("ReduceSumSquare",
                                   [](const Term& x, const auto& reduce) { return reduce(x * x, "ReduceSum"); }));

  for (const char* type : {"ArgMax", "ArgMin"})
    all.push_back({type, "axis keepdims select_last_index", {infer_search}, {.prepare = prepare_search}});
  const auto infer_running = [](Layer& layer) {
    running_axis(layer);
    set_result(layer, layer.shape(0));
  };
  for (const char* type : {"CumProd", "CumSum"})
    all.push_back({type, "exclusive reverse", {infer_running}, {.prepare = prepare_running}});
}

}  // namespace kernlap::ops
