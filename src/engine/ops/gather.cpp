// Gather, and the scattering of rows that ScatterND and its kin are made of.
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kGatherSource =
#include "gather.cl.inc"
    ;
constexpr std::string_view kScatterSource =
#include "scatter.cl.inc"
    ;

std::size_t gather_axis(const Layer& layer) { return axis_in(layer.integer("axis", 0), layer.shape(0).size()); }

std::string outside_axis(const Layer& layer) {
  return fmt::format("the index {{}} is outside an axis of {}", layer.shape(0)[gather_axis(layer)]);
}

/// From known indices.
Remap describe_gather(const Layer& layer) {
  Remap remap = whole(layer.shape(0));
  Remap::Axis& axis = remap.axes[gather_axis(layer)];
  for (const std::int64_t index : list_in(layer.known(1))) {
    if (index < -axis.size || index >= axis.size) throw Error(fmt::format(fmt::runtime(outside_axis(layer)), index));
    axis.picks.push_back(static_cast<std::int32_t>(index < 0 ? index + axis.size : index));
  }
  axis.size = std::ssize(axis.picks);
  return remap;
}

/// With one known index, it is a slice.
std::optional<Remap> gather_as_slice(const Layer& layer, std::size_t /*output*/) {
  if (!layer.input(1).constant || layer.input(1).type.count() != 1) return {};
  Remap remap = describe_gather(layer);
  Remap::Axis& axis = remap.axes[gather_axis(layer)];
  remap.start = std::exchange(axis.picks, {}).front() * axis.stride;
  return remap;
}

void infer_gather(Layer& layer) {
  require_integers(layer.input(1));
  Shape shape = layer.shape(0);
  const auto place = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(gather_axis(layer)));
  shape.insert(place, layer.shape(1).begin(), layer.shape(1).end());
  set_result(layer, shape);
  if (layer.input(1).constant && layer.outputs.front().type.count() > 0) describe_gather(layer);
}

std::vector<Tensor> fold_gather(const Layer& layer) {
  return {apply(describe_gather(layer), layer.known(0)).reshaped(layer.outputs.front().type.shape)};
}

void prepare_gather(Step& step) {
  const Layer& layer = step.layer();
  const Shape& shape = layer.shape(0);
  const std::size_t axis = gather_axis(layer);
  const bool is_checked = !layer.input(1).constant && layer.integer("kernlap.is_in_range", 0) == 0;
  Array source = input_array(step, 0);
  Array target = result_array(step);
  copy_as_bits(source, target);
  KernelCall call(step, "gather");
  call.input("x", source).input("indices", input_array(step, 1)).output("y", target).define("IS_CHECKED", is_checked);
  call.define("OUT_OF_RANGE(index)",
              is_checked ? fmt::format("FAIL({}, index)", call.fault(layer, outside_axis(layer))) : "0");
  call.size("INDICES", product(layer.shape(1)));
  call.size("LENGTH", shape[axis]);
  call.launch_for_each(kGatherSource, product(shape, 0, axis) * product(layer.shape(1)), product(shape, axis + 1));
}

std::string scatter_reduction(const Layer& layer) {
  return choice_of(layer, "reduction", {"none", "add", "mul", "max", "min"});
}

/// Of a matrix, int64 indices that are in range, and a row of updates for each.
void infer_scatter(Layer& layer) {
  require(layer.input(2).type == TensorType{layer.input(0).type.data, {product(layer.shape(1)), layer.shape(0)[1]}},
          "its updates do not suit its data and indices");
  scatter_reduction(layer);
  set_result(layer, layer.shape(0));
}

std::vector<Tensor> fold_scatter(const Layer& layer) {
  const std::string reduction = scatter_reduction(layer);
  const TensorType& type = layer.input(0).type;
  return {graph::with_number(type.data, [&]<class Number>(Number) {
    using Wrapping = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, Number>;
    std::vector<Number> result = elements<Number>(layer.known(0));
    const std::vector<Number> updates = elements<Number>(layer.known(2));
    const auto columns = static_cast<std::size_t>(type.shape[1]);
    for (std::size_t at = 0; at < updates.size(); ++at) {
      Number& old = result[layer.known(1).integers()[at / columns] * columns + at % columns];
      old = reduction == "none"  ? updates[at]
            : reduction == "add" ? static_cast<Number>(Wrapping(old) + Wrapping(updates[at]))
            : reduction == "mul" ? static_cast<Number>(Wrapping(old) * Wrapping(updates[at]))
            : reduction == "max" ? std::max(old, updates[at])
                                 : std::min(old, updates[at]);
    }
    return tensor_from(type, result);
  })};
}

void prepare_scatter(Step& step) {
  const Layer& layer = step.layer();
  const Array target = result_array(step);
  launch_remap(step, whole(layer.shape(0)), input_array(step, 0), target);
  const std::int64_t count = product(layer.shape(1));
  if (count == 0) return;
  const std::string reduction = scatter_reduction(layer);
  const std::string first = is_real(target.data) ? "x0" : "(ulong)x0";
  const std::string combined = reduction == "add"   ? first + " + x1"
                               : reduction == "mul" ? first + " * x1"
                               : reduction == "max" ? "larger(x0, x1)"
                                                    : "smaller(x0, x1)";
  KernelCall call(step, "scatter");
  call.input("indices", input_array(step, 1)).input("updates", input_array(step, 2)).output("y", target);
  call.define("IS_COMBINED", reduction != "none").define("Number", number_type(target.data)).size("COUNT", count);
  call.define("COMBINE", reduction == "none"                ? "x1"
                         : target.data == DataType::boolean ? "(" + combined + ") != 0"
                                                            : combined);
  call.launch_for_each(kScatterSource, reduction == "none" ? count : 1, layer.shape(0)[1]);
}

}  // namespace

void add_gather_and_scatter(Definitions& all) {
  all.push_back({"Gather",
                 "axis",
                 {.infer = infer_gather, .fold = fold_gather, .bytes = remapped_bytes},
                 {.prepare = prepare_gather},
                 {},
                 gather_as_slice});
  all.push_back({"kernlap.ScatterRows", "", {infer_scatter, fold_scatter}, {.prepare = prepare_scatter}});
}

}  // namespace kernlap::ops
