#include "engine/ops/built_in.hpp"
#include "engine/ops/shapes.hpp"
#include "engine/ops/window.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPoolSource =
#include "pool.cl.inc"
    ;

/// Up to here, a plain sum is off by less than 1e-5 of itself.
constexpr std::int64_t kMostTapsOfSmallWindow = 64;

Window pool_window(const Layer& layer) { return sliding_window(layer, layer.integers("kernel_shape")); }

bool gives_indices(const Layer& layer) {
  return layer.type == "MaxPool" && layer.outputs.size() > 1 && layer.outputs[1];
}

void infer_pool(Layer& layer) {
  require_floats(layer);
  const Window window = pool_window(layer);
  const Shape& shape = layer.shape(0);
  set_result(layer, window.output_shape(shape[0], shape[1], shape.size()));
  if (gives_indices(layer)) layer.outputs[1].type = {DataType::int64, layer.outputs[0].type.shape};
}

void prepare_pool(Step& step) {
  const Layer& layer = step.layer();
  const Window window = pool_window(layer);
  const bool is_max = layer.type == "MaxPool";
  std::vector buffers{step.input(0), step.result()};
  if (gives_indices(layer)) buffers.push_back(step.write(layer.outputs[1]));
  KernelCall call(step, is_max ? "max_pool" : "average_pool", buffers);
  call.define("IS_MAX", is_max).define("WITH_INDICES", gives_indices(layer));
  call.define("IS_LARGE", window.taps() > kMostTapsOfSmallWindow);
  call.define("COLUMN_MAJOR", layer.integer("storage_order", 0) != 0);
  call.define("COUNTS_PADDING", layer.integer("count_include_pad", 0) != 0);
  call.size("PADDED_END_H", window.height.input + window.height.pad_after);
  call.size("PADDED_END_W", window.width.input + window.width.pad_after);
  describe_window(call, window, false);
  call.launch_for_each(kPoolSource, product(layer.shape(0), 0, 2) * window.height.output, window.width.output);
}

}  // namespace

void add_pools(Registry& registry) {
  for (const char* type : {"AveragePool", "MaxPool"})
    add_operator(registry, type, {.infer = infer_pool, .unsupported = unsupported_window}, {.prepare = prepare_pool});
}

}  // namespace kernlap::ops
