// Quantised tensors, and products of them.
#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

Attributes to_type(DataType data) { return {{"to", graph::traits(data).onnx}}; }

Term quantise(const Term& x, const Term& scale, const Term& zero, DataType data) {
  require(!is_real(data) && data != DataType::boolean && graph::traits(data).bits <= 16, "it cannot quantise to {}",
          name_of(data));
  const auto bound = [&](std::int64_t value) { return x.constant(Tensor::of_integers({}, {value})); };
  return x.op(
      "kernlap.Quantise",
      {scale, zero ? zero : bound(0), bound(graph::traits(data).lowest()), bound(graph::traits(data).highest())},
      to_type(data));
}

Term dequantise(const Term& x, const Term& scale, const Term& zero, DataType data) {
  return x.op("kernlap.Dequantise", {scale, zero ? zero : scale.like(0)}, to_type(data));
}

/// With each of its values along `axis` repeated `block` times, up to `size`.
Term unblocked(const Call& call, const Term& parameter, std::int64_t axis, std::int64_t block, std::int64_t size) {
  return parameter.gather(axis, call.counting(size) / parameter.list({block}));
}

/// A scale or zero of QuantizeLinear or DequantizeLinear, so that it broadcasts to the data.
Term spread_parameter(const Call& call, std::size_t input) {
  const Term parameter = call.optional(input);
  const std::int64_t block = call.integer("block_size", 0);
  if (!parameter || parameter.count() == 1) return parameter ? parameter.reshape({}) : parameter;
  const std::int64_t axis = call.integer("axis", 1);
  const Term spread =
      block > 0 ? unblocked(call, parameter, axis, block, call[0].size(axis)) : parameter.along(axis, call[0].rank());
  expansion(spread.shape(), call[0].shape());
  return spread;
}

Terms lower_quantise(const Call& call) {
  const DataType data = call.optional(2) ? call[2].data() : type_attribute(call, "output_dtype", DataType::uint8);
  return {quantise(call[0], spread_parameter(call, 1), spread_parameter(call, 2), data)};
}

Terms lower_dequantise(const Call& call) {
  return {dequantise(call[0], spread_parameter(call, 1), spread_parameter(call, 2),
                     type_attribute(call, "output_dtype", call[1].data()))};
}

Terms lower_dynamic_quantise(const Call& call) {
  const Term& x = call[0];
  const auto extreme = [&](const char* reduction, const char* of_two) {
    return x.op(reduction, {}, {{"keepdims", 0}}).op(of_two, {x.like(0)});
  };
  const Term lowest = extreme("ReduceMin", "Min");
  const Term range = extreme("ReduceMax", "Max") - lowest;
  const Term scale = range.op("Equal", {x.like(0)}).where(x.like(1), range / x.like(255));
  const Term zero = quantise(lowest.op("Neg"), scale, {}, DataType::uint8);
  return {quantise(x, scale, zero, DataType::uint8), scale, zero};
}

/// One value for the whole tensor, or one for each position along `axis`.
Term per_axis(const Term& parameter, std::int64_t axis, std::int64_t rank) {
  return parameter.count() == 1  ? parameter.reshape({})
         : parameter.rank() == 1 ? parameter.along(axis, rank)
                                 : parameter;
}

Term from_zero(const Term& x, const Term& zero, std::int64_t axis) {
  require_integers(x.value());
  const Term whole = x.cast(DataType::int32);
  return zero ? whole - per_axis(zero, axis, x.rank()).cast(DataType::int32) : whole;
}

bool may_differ_from_0(const Term& zero) {
  return zero && (!zero.value().constant || std::ranges::any_of(zero.value().constant->bytes(),
                                                                [](std::byte bits) { return bits != std::byte{}; }));
}

/// Both operands stay bytes: each one's zero is taken off afterwards, through the other one's sums.
Term integer_product(const Term& first, const Term& first_zero, const Term& second, const Term& second_zero) {
  if (first.rank() < 2 || second.rank() < 2)
    return from_zero(first, first_zero, -2).matmul(from_zero(second, second_zero, -1));
  for (const Term& operand : {first, second}) require_integers(operand.value());
  Term result = first.op("kernlap.IntegerMatMul", {second});
  if (may_differ_from_0(first_zero)) {
    const Term sums = second.cast(DataType::int32).reduce("ReduceSum", {-2});
    result = result - sums * per_axis(first_zero, -2, first.rank()).cast(DataType::int32);
  }
  if (may_differ_from_0(second_zero)) {
    const Term sums = from_zero(first, first_zero, -2).reduce("ReduceSum", {-1});
    result = result - sums * per_axis(second_zero, -1, 2).cast(DataType::int32);
  }
  return result;
}

Term requantise(const Term& sums, const Term& first_scale, const Term& second_scale, const Call& call) {
  const Term factor = first_scale.precise() * second_scale.precise() / call[6].precise().reshape({});
  return quantise(sums.cast(factor.data()) * factor, factor.like(1), call[7].reshape({}), call[7].data());
}

Terms lower_quantised_product(const Call& call) {
  return {requantise(integer_product(call[0], call[2], call[3], call[5]), per_axis(call[1], -2, 2),
                     per_axis(call[4], -1, 2), call)};
}

Terms lower_quantised_convolution(const Call& call) {
  const Term sums =
      from_zero(call[0], call[2], 1).op("Conv", {from_zero(call[3], call[5], 0), call.optional(8)}, call.attributes);
  return {requantise(sums, call[1].reshape({}), per_axis(call[4], 1, sums.rank()), call)};
}

/// The integers of `bits` bits in each byte, along a new last axis, the lowest bits first.
Term bit_fields(const Term& bytes, std::int64_t bits) {
  require(bytes.data() == DataType::uint8 && (bits == 2 || bits == 4 || bits == 8),
          "it takes uint8 that hold integers of 2, 4 or 8 bits");
  Shape shifts;
  for (std::int64_t shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  const Term shifted =
      bytes.unsqueeze(-1).op("BitShift", {bytes.list(shifts).cast(DataType::uint8)}, {{"direction", "RIGHT"}});
  return shifted.op("BitwiseAnd", {bytes.like((1 << bits) - 1)});
}

/// The first `count` of those along the last axis.
Term unpack(const Term& bytes, std::int64_t bits, std::int64_t count) {
  const Term fields = bit_fields(bytes, bits);
  Shape shape = bytes.shape();
  shape.back() = bytes.size(-1) * fields.size(-1);
  require(shape.back() >= count, "its input '{}' is too short", bytes.value().name);
  return fields.reshape(shape).slice(-1, 0, count);
}

Terms lower_block_product(const Call& call) {
  const std::int64_t depth = call.integer("K");
  const std::int64_t columns = call.integer("N");
  const std::int64_t bits = call.integer("bits", 4);
  const std::int64_t block = call.integer("block_size");
  require_modest(std::array{depth, columns, block}, "K, N and block_size");
  require(block >= 16 && block % 16 == 0 && (bits == 2 || bits == 4 || bits == 8),
          "it takes 2, 4 or 8 bits, in blocks of a multiple of 16");
  const Term& x = call[0];
  require(x.size(-1) == depth && depth > 0 && is_real(x.data()), "its input is {}, and K is {}", x.value().type.text(),
          depth);
  const std::int64_t blocks = divide_up(depth, block);
  const Term words = call[1].reshape({columns, blocks * block * bits / 8});
  const Term scales = call[2].reshape({columns, blocks}).cast(x.data());
  Term zeros = call.optional(3);
  if (zeros)
    zeros =
        (is_real(zeros.data()) ? zeros.reshape({columns, blocks}) : unpack(zeros.reshape({columns, -1}), bits, blocks))
            .cast(x.data());

  Term result;
  if (words.value().constant && words.data() == DataType::uint8 && !call.optional(4) && x.data() != DataType::float64) {
    result = x.pad(-1, 0, blocks * block - depth)
                 .op("kernlap.QuantisedMatMul", {words, scales, zeros}, {{"bits", bits}, {"block_size", block}});
  } else {
    const auto for_each_step = [&](const Term& parameter) {
      return call.optional(4) ? parameter.gather(1, call[4].slice(0, 0, depth))
                              : unblocked(call, parameter, 1, block, depth);
    };
    const Term weights = dequantise(unpack(words, bits, depth), for_each_step(scales),
                                    zeros ? for_each_step(zeros) : x.like(1 << (bits - 1)), x.data());
    result = x.matmul(weights.move_axis(0, 1));
  }
  return {call.optional(5) ? result + call[5] : result};
}

/// Of blocks that fill the last axis and have no zeros. In these shapes, it is all one kernel.
Term whole_blocks(const Term& bytes, const Term& scales, std::int64_t bits) {
  Shape shape = scales.shape();
  shape.push_back(bytes.size(-1) / scales.size(-1));
  const Term spread = scales.unsqueeze(-1).unsqueeze(-1);
  const Term values =
      dequantise(bit_fields(bytes.reshape(shape), bits), spread, scales.like(1 << (bits - 1)), scales.data());
  shape = bytes.shape();
  shape.back() *= 8 / bits;
  return values.reshape(shape);
}

Terms lower_block_gather(const Call& call) {
  const Term& data = call[0];
  const std::int64_t bits = call.integer("bits", 4);
  const std::int64_t block = call.integer("block_size", 128);
  const auto axis = static_cast<std::int64_t>(axis_in(call.integer("gather_axis", 0), data.rank()));
  const auto blocked = static_cast<std::int64_t>(axis_in(call.integer("quantize_axis", 1), data.rank()));
  const bool is_bytes = data.data() == DataType::uint8;
  require(block > 0 && bits > 0 && bits <= 8 && (!is_bytes || (blocked + 1 == data.rank() && axis != blocked)),
          "it needs a positive block_size and, for uint8, blocks along the last axis");
  const std::int64_t size = data.size(blocked) * (is_bytes ? 8 / bits : 1);
  if (is_bytes && size > 0 && block % 8 == 0 && size % block == 0 && call[2].size(-1) == size / block &&
      !call.optional(3))
    return {whole_blocks(data.gather(axis, call[1]), call[2].gather(axis, call[1]), bits)};
  const auto gathered = [&](const Term& table, std::int64_t count) {
    const Term rows = table.gather(axis, call[1]);
    return is_bytes && !is_real(table.data()) ? unpack(rows, bits, count) : rows;
  };
  const auto parameter = [&](const Term& table) {
    if (axis == blocked) return gathered(unblocked(call, table, axis, block, size), 0);
    return unblocked(call, gathered(table, divide_up(size, block)), blocked < axis ? blocked : blocked - data.rank(),
                     block, size);
  };
  const Term zeros = call.optional(3) ? parameter(call[3]) : call[2].like(is_bytes ? 1 << (bits - 1) : 0);
  return {dequantise(gathered(data, size), parameter(call[2]), zeros, call[2].data())};
}

Term scaled_integer_product(const Terms& first, const Term& second, const Term& scale, const Term& zero,
                            const Term& bias) {
  const Term result =
      integer_product(first[0], first[2], second, zero).cast(scale.data()) * (per_axis(first[1], -2, 2) * scale);
  return bias ? result + bias : result;
}

}  // namespace

void add_quantisation(Definitions& all) {
  for (const std::string domain : {"", "com.microsoft."}) {
    all.push_back({domain + "QuantizeLinear",
                   "axis block_size output_dtype precision saturate",
                   {.unsupported = unsupported_type("output_dtype")},
                   {},
                   lower_quantise});
    all.push_back(composed(domain + "DequantizeLinear", "axis block_size output_dtype", lower_dequantise));
  }
  all.push_back(composed("DynamicQuantizeLinear", "", lower_dynamic_quantise));
  all.push_back(composed("MatMulInteger", "", [](const Call& call) {
    return Terms{integer_product(call[0], call.optional(2), call[1], call.optional(3))};
  }));
  all.push_back(composed("QLinearMatMul", "", lower_quantised_product));
  const char* window = "auto_pad dilations group kernel_shape pads strides";
  all.push_back(composed("ConvInteger", window, [](const Call& call) {
    return Terms{
        from_zero(call[0], call.optional(2), 1).op("Conv", {from_zero(call[1], call.optional(3), 0)}, call.attributes)};
  }));
  all.push_back(composed("QLinearConv", window, lower_quantised_convolution));

  all.push_back({"com.microsoft.MatMulNBits",
                 "K N accuracy_level bits block_size weight_prepacked",
                 {.unsupported =
                      [](const Layer& layer) {
                        return layer.integer("weight_prepacked", 0) != 0 ? "with prepacked weights" : "";
                      }},
                 {},
                 lower_block_product});
  all.push_back(
      composed("com.microsoft.GatherBlockQuantized", "bits block_size gather_axis quantize_axis", lower_block_gather));
  all.push_back(composed("com.microsoft.DynamicQuantizeMatMul", "", [](const Call& call) {
    return Terms{
        scaled_integer_product(lower_dynamic_quantise(call), call[1], call[2], call.optional(3), call.optional(4))};
  }));
  all.push_back(composed("com.microsoft.MatMulIntegerToFloat", "", [](const Call& call) {
    return Terms{scaled_integer_product({call[0], call[2], call.optional(4)}, call[1], call[3], call.optional(5),
                                        call.optional(6))};
  }));
}

}  // namespace kernlap::ops
