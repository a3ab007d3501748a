#include "engine/kernels/remap.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kConcatSource =
#include "concat.cl.inc"
    ;

std::size_t concat_axis(const Layer& layer) { return axis_in(layer.integer("axis"), layer.shape(0).size()); }

void infer_concat(Layer& layer) {
  const std::size_t axis = concat_axis(layer);
  TensorType type{common_type(layer.inputs), layer.shape(0)};
  for (std::size_t index = 1; index < layer.inputs.size(); ++index) {
    TensorType other{type.data, layer.shape(index)};
    const std::int64_t size = axis < other.shape.size() ? std::exchange(other.shape[axis], type.shape[axis]) : 0;
    require(other == type, "{} and {} cannot be joined along axis {}", layer.input(0).type.text(),
            layer.input(index).type.text(), axis);
    type.shape[axis] += size;
  }
  layer.outputs.front().type = type;
}

/// The kernel and the fold copy whole bytes of one type.
Terms lower_concat(const Call& call) {
  const DataType data = call.outputs.front().type.data;
  const DataType copied = graph::unpacked(data);
  if (std::ranges::all_of(call.terms, [&](const Term& part) { return part.data() == copied; })) return {};
  Terms parts;
  for (const Term& part : call.terms) parts.push_back(part.cast(copied));
  return {concat(parts, call.integer("axis")).cast(data)};
}

std::vector<Tensor> fold_concat(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  const std::size_t rows = product(type.shape, 0, concat_axis(layer));
  std::vector<std::byte> bytes;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t index = 0; index < layer.inputs.size(); ++index) {
      const auto all = layer.known(index).bytes();
      std::ranges::copy(all.subspan(row * (all.size() / rows), all.size() / rows), std::back_inserter(bytes));
    }
  }
  return {graph::tensor_owning(type, std::move(bytes))};
}

/// On a GPU a launch costs more than choosing among a few inputs. On a CPU, a plain copy is vectorised.
void prepare_concat(Step& step) {
  const std::size_t inputs_per_launch = step.form() == KernelForm::gpu ? 8 : 1;
  const std::size_t axis = concat_axis(step.layer());
  const Shape& shape = step.layer().result().type.shape;
  std::vector<Value> inputs = step.layer().inputs;
  if (KernelStep::of(step).variation() == Variation::none)
    std::erase_if(inputs, [](const Value& input) { return input.type.count() == 0; });

  std::int64_t first = 0;
  for (std::size_t next = 0; next < inputs.size();) {
    KernelCall call(step, "concat");
    Array target = result_array(step);
    copy_as_bits(target, target);
    call.output("y", target);
    std::string piece;
    std::int64_t columns = 0;
    for (std::size_t number = 0; number < inputs_per_launch && next < inputs.size(); ++number, ++next) {
      const std::int64_t width = product(inputs[next].type.shape, axis);
      call.input(fmt::format("x{}", number), {step.read(inputs[next]), target.data});
      piece += fmt::format(" CHOOSE(x{}, {}, {})", number, columns, call.size(fmt::format("WIDTH{}", number), width));
      columns += width;
    }
    call.define("PIECE", piece).size("WIDTH", product(shape, axis));
    call.size("FIRST", first);
    if (columns > 0) call.launch_for_each(kConcatSource, product(shape, 0, axis), columns);
    first += columns;
  }
}

}  // namespace

void add_concat(Definitions& all) {
  all.push_back({"Concat", "axis", {infer_concat, fold_concat}, {.prepare = prepare_concat}, lower_concat});
}

}  // namespace kernlap::ops
