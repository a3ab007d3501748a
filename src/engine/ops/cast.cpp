#include "engine/kernels/kernel_call.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/elementwise.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPackNibblesSource =
#include "pack_nibbles.cl.inc"
    ;

std::vector<Tensor> fold_conversion(const Layer& layer) {
  return {layer.known(0).converted(layer.outputs.front().type.data)};
}

std::string cast_formula(const Layer& layer) {
  const DataType to = layer.outputs.front().type.data;
  if (to == DataType::boolean) return "x0 != 0";
  if (to == DataType::float16 || to == DataType::bfloat16) return fmt::format("round_to_{}(x0)", name_of(to));
  if (is_real(to) || !is_real(layer.input(0).type.data)) return "x0";
  const std::string cut = "fabs(x0) < 0x1p63f ? (long)x0 : LONG_MIN";
  return to == DataType::uint64 ? "x0 >= 0x1p63f && x0 < 0x1p64f ? (ulong)x0 : " + cut : cut;
}

void prepare_pack(Step& step) {
  const std::int64_t count = product(step.layer().shape(0));
  KernelCall call(step, "pack_nibbles");
  call.input("x", input_array(step, 0)).output("y", result_array(step)).size("COUNT", count);
  call.launch_for_each(kPackNibblesSource, 1, divide_up(count, 2));
}

}  // namespace

void add_cast(Definitions& all) {
  all.push_back(
      {"Cast",
       "round_mode saturate to",
       {[](Layer& layer) { layer.outputs.front().type = {type_attribute(layer, "to"), layer.shape(0)}; },
        fold_conversion, unsupported_type("to")},
       formula_kernels(cast_formula),
       [](const Call& call) { return call[0].data() == type_attribute(call, "to") ? Terms{call[0]} : Terms(); }});
  all.push_back(composed("CastLike", "round_mode saturate",
                         [](const Call& call) { return Terms{call[0].cast(call[1].data())}; }));

  const auto infer_pack = [](Layer& layer) {
    layer.outputs.front().type = {layer.input(0).type.data == DataType::int8 ? DataType::int4 : DataType::uint4,
                                  layer.shape(0)};
  };
  all.push_back({"kernlap.Pack", "", {infer_pack, fold_conversion}, {.prepare = prepare_pack}});
}

}  // namespace kernlap::ops
