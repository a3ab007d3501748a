#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/planes.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPoolSource =
#include "pool.cl.inc"
    ;

/// Up to here, a plain sum is off by less than 1e-5 of itself.
constexpr std::int64_t kMostTapsOfSmallWindow = 64;

WindowAxes pool_axes(const Layer& layer) {
  return sliding_axes(layer, layer.has("kernlap.axes") ? Shape() : layer.integers("kernel_shape"));
}

bool gives_indices(const Layer& layer) {
  return layer.type == "MaxPool" && layer.outputs.size() > 1 && layer.outputs[1];
}

void infer_pool(Layer& layer) {
  if (layer.type != "MaxPool" || graph::traits(layer.input(0).type.data).bits != 8) require_floats(layer);
  const WindowAxes axes = pool_axes(layer);
  set_result(layer, windowed_shape(layer.shape(0)[0], layer.shape(0)[1], axes));
  if (gives_indices(layer)) layer.outputs[1].type = {DataType::int64, layer.outputs[0].type.shape};
}

/// With over two axes, it pools each plane of the first, and then along the first.
Terms lower_pool(const Call& call) {
  const WindowAxes axes = pool_axes(call);
  if (axes.size() <= 2) return {};
  const auto pooled = [&](const Term& x, std::span<const WindowAxis> along) {
    Attributes attributes = window_attributes(along);
    attributes["count_include_pad"] = call.integer("count_include_pad", 0);
    return x.ops(gives_indices(call) ? 2 : 1, call.type, {}, attributes);
  };
  const Term& x = call[0];
  Shape planes = x.shape();
  planes[1] *= planes[2];
  planes.erase(planes.begin() + 2);
  const Shape& shape = call.outputs.front().type.shape;
  const std::int64_t pixels = product(shape, 3);
  const Terms inner = pooled(x.reshape(planes), std::span(axes).subspan(1));
  const Terms outer = pooled(inner[0].reshape({x.size(0), x.size(1), x.size(2), pixels}),
                             std::array{axes.front(), WindowAxis{pixels, pixels}});
  if (!gives_indices(call)) return {outer[0].reshape(shape)};
  Term indices = inner[1].reshape({-1}).gather(0, outer[1].reshape(shape));
  if (call.flag("storage_order")) {
    Shape reversed = x.shape();
    Shape order = first_axes(reversed.size());
    for (Shape* list : {&reversed, &order}) std::reverse(list->begin() + 2, list->end());
    indices = call.counting(x.count()).reshape(reversed).transpose(order).reshape({-1}).gather(0, indices);
  }
  return {outer[0].reshape(shape), indices};
}

Terms lower_lp_pool(const Call& call) {
  const Term x = call[0].precise();
  const double power = call.real("p", 2);
  const Term powers = x.op("Abs").op("Pow", {x.like(power)});
  require(x.rank() >= 2, "its input needs a batch and channels");
  const Shape axes = first_axes(x.rank());
  const Term sums = call.type == "LpPool" ? powers.op("kernlap.SumPool", {}, call.attributes)
                                          : powers.reduce("ReduceSum", {axes.begin() + 2, axes.end()});
  return {sums.op("Pow", {x.like(1 / power)}).cast(call[0].data())};
}

void prepare_pool(Step& step) {
  const Layer& layer = step.layer();
  const Window window = flat_window(pool_axes(layer));
  const bool is_max = layer.type == "MaxPool";
  KernelCall call(step, is_max ? "max_pool" : "average_pool");
  call.input("x", input_array(step, 0)).output("y", result_array(step));
  const DataType data = layer.input(0).type.data;
  if (is_max && !call.is_for_gpu() && !gives_indices(layer) && is_real(data) && data != DataType::float64 &&
      window.taps() <= kMostTapsOfSmallWindow && suits_planes(window)) {
    add_epilogue(call.define("MULTIPLIER", 1), {}, layer.result(), {2, window.output_pixels()});
    return launch_planes(call, window, product(layer.shape(0), 0, 2), true);
  }
  if (gives_indices(layer)) call.output("indices", output_array(step, layer.outputs[1]));
  call.define("Number", data == DataType::float64 ? "double" : "float");
  call.define("IS_MEAN", layer.type == "AveragePool");
  call.define("IS_MAX", is_max).define("WITH_INDICES", gives_indices(layer));
  call.define("IS_LARGE", window.taps() > kMostTapsOfSmallWindow);
  call.define("COLUMN_MAJOR", layer.integer("storage_order", 0) != 0);
  call.define("COUNTS_PADDING", layer.integer("count_include_pad", 0) != 0);
  call.size("PADDED_END_H", window.height.input + window.height.pad_after, Variation::any);
  call.size("PADDED_END_W", window.width.input + window.width.pad_after, Variation::any);
  describe_window(call, window, false);
  call.launch_for_each(kPoolSource, product(layer.shape(0), 0, 2) * window.height.output, window.width.output,
                       Variation::any);
}

}  // namespace

void add_pools(Definitions& all) {
  const std::string common = "auto_pad ceil_mode dilations kernel_shape pads strides ";
  const Implementation kernels{
      .validate = [](const Layer& layer) { return layer.shape(0).size() > 4 ? "it has no kernel for this form" : ""; },
      .prepare = prepare_pool};
  all.push_back({"AveragePool", common + "count_include_pad", {infer_pool}, kernels, lower_pool});
  all.push_back({"MaxPool", common + "storage_order", {infer_pool}, kernels, lower_pool});
  all.push_back({"kernlap.SumPool", "", {infer_pool}, kernels, lower_pool});
  all.push_back(composed("LpPool", common + "p", lower_lp_pool));
  all.push_back(composed("GlobalLpPool", "p", lower_lp_pool));
}

}  // namespace kernlap::ops
