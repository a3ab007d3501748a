#include "engine/kernels/epilogue.hpp"

#include "engine/kernels/remap.hpp"
#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

/// Where an operand's element is. Terms that depend on the row alone can be lifted out of a loop over columns.
std::string fixed_offset(KernelCall& call, const std::string& operand, const Shape& from, const Shape& to,
                         std::int64_t columns) {
  const std::string index = "(row * FINISH_COLUMNS + column)";
  if (product(from) == product(to)) return index;
  std::string offset = "0";
  std::int64_t span = product(to);
  int number = 0;
  for (const Remap::Axis& axis : simplified(expansion(from, to)).axes) {
    span /= axis.size;
    if (axis.stride == 0) continue;
    const auto named = [&](std::string_view part, std::int64_t value) {
      return call.size(fmt::format("{}_{}{}", operand, part, number), value);
    };
    std::string position = "column";
    if (span != 1 || axis.size != columns) {
      position = span == columns       ? "row"
                 : span % columns == 0 ? "row / " + named("span", span / columns)
                                       : index + " / " + named("span", span);
      position += " % " + named("size", axis.size);
    }
    offset += " + " + position + (axis.stride != 1 ? " * " + named("stride", axis.stride) : "");
    ++number;
  }
  return offset;
}

/// The same where sizes vary. An axis of 1 may be longer in another plan, so the text goes by the ranks alone.
std::string varying_offset(KernelCall& call, const std::string& operand, const TensorType& from, const Shape& to,
                           Rows rows) {
  const std::vector<Remap::Axis> axes = expansion(from.shape, to).axes;
  const std::size_t first = to.size() - from.shape.size();
  const auto named = [&](std::string_view part, std::size_t axis, std::int64_t value) {
    const bool is_batch = axis == 0 && part != "span";
    return call.size(fmt::format("{}_{}{}", operand, part, axis), value, is_batch ? Variation::batch : Variation::any);
  };
  const auto term = [&](std::string_view position, std::size_t axis, std::int64_t span, std::int64_t stride) {
    std::string text = fmt::format(" + {} / {}", position, named("span", axis, span));
    if (axis > 0) text += " % " + named("size", axis, axes[axis].size);
    return text + " * " + named("stride", axis, axes[axis].size == 1 ? 0 : stride);
  };
  std::string offset = "0";
  std::int64_t in_a_row = 1;  // How many elements of the operand.
  for (std::size_t axis = first; axis < to.size(); ++axis) {
    const std::int64_t span = product(to, axis + 1) / rows.columns;
    if (span == 0) in_a_row *= from.shape[axis - first];
    if (axis < rows.row_axes)
      offset += term("row", axis, std::max<std::int64_t>(span, 1), span > 0 ? axes[axis].stride : 0);
  }
  if (in_a_row != 1 && in_a_row != rows.columns) {
    for (std::size_t axis = std::max(first, rows.row_axes); axis < to.size(); ++axis)
      offset += term("column", axis, product(to, axis + 1), axes[axis].stride);
    return offset;
  }
  if (first < rows.row_axes) {
    const std::string is_whole = call.size(operand + "_is_whole", product(from.shape) == product(to));
    offset = fmt::format("({} ? row * FINISH_COLUMNS : {})", is_whole, offset);
  }
  // A mask's rows are often as long as the sequence, which may be 1. A CPU needs to know the step to use its vectors.
  const bool is_along = in_a_row == rows.columns && !from.shape.empty();
  if (call.is_for_gpu() || !is_real(from.data))
    return offset + " + column * " + call.size(operand + "_step", is_along, Variation::any);
  return is_along ? offset + " + column" : offset;
}

/// Puts a call of FAIL in the place of the formula's `fail`.
std::string with_faults(KernelCall& call, const Layer& layer) {
  constexpr std::string_view kOpening = "fail(\"";
  std::string formula = layer.detail.formula;
  const std::size_t begin = formula.find(kOpening);
  const std::size_t end = formula.find("\")", begin);
  if (end == std::string::npos) return formula;
  const std::string code = call.fault(layer, formula.substr(begin + kOpening.size(), end - begin - kOpening.size()));
  return formula.replace(begin, end + 2 - begin, fmt::format("FAIL({}, x0)", code));
}

/// Floats of 16 bits are not rounded until they are stored or cast.
std::string_view variable_type(DataType data) { return is_real(data) ? number_type(data) : graph::traits(data).stored; }

}  // namespace

DataType working_type(const Layer& layer) {
  const auto reads = [&](auto is_such) {
    return std::ranges::any_of(layer.inputs, [&](const Value& input) { return input && is_such(input.type.data); });
  };
  if (reads([](DataType data) { return data == DataType::float64; })) return DataType::float64;
  if (reads(is_real)) return DataType::float32;
  return reads([](DataType data) { return data == DataType::uint64; }) ? DataType::uint64 : DataType::int64;
}

void add_epilogue(KernelCall& call, const std::vector<Layer>& chain, const Value& produced, Rows rows,
                  const std::string& partner) {
  call.size("FINISH_COLUMNS", rows.columns, rows.row_axes > 0 ? Variation::any : Variation::batch);
  std::map<std::string, std::string> variables{{produced.name, "value"}, {partner, "partner"}};
  std::string last = "value";
  std::string body;
  std::string runs;
  int operands = 0;
  const Value& result = chain.empty() ? produced : chain.back().outputs.front();
  const auto expression_for = [&](const Value& input) {
    if (!input.name.empty() && variables.contains(input.name)) return variables[input.name];
    const std::string operand = fmt::format("operand{}", operands++);
    if (input.constant && (call.varies() ? input.type.shape.empty() : input.type.count() == 1))
      return call.scalar(operand, *input.constant);
    call.input(operand, array_of(call.step(), input));
    const std::string offset = call.varies()
                                   ? varying_offset(call, operand, input.type, result.type.shape, rows)
                                   : fixed_offset(call, operand, input.type.shape, result.type.shape, rows.columns);
    if (!rows.in_runs || input.type.shape.empty() || input.type.shape.back() == 1 || graph::is_packed(input.type.data))
      return fmt::format("AT({}, {})", operand, offset);
    runs += fmt::format("  const {0}8 {1}_run = AT_VECTOR(8, {1}, {2});\n", variable_type(input.type.data), operand,
                        offset);
    return fmt::format("((const {}*)&{}_run)[lane]", variable_type(input.type.data), operand);
  };
  for (std::size_t position = 0; position < chain.size(); ++position) {
    const Layer& layer = chain[position];
    last = fmt::format("v{}", position);
    body += fmt::format("  {} {};\n  {{\n    typedef {} Real;\n", variable_type(layer.outputs.front().type.data), last,
                        number_type(working_type(layer)));
    for (std::size_t index = 0; index < layer.inputs.size(); ++index) {
      if (layer.inputs[index])
        body += fmt::format("    const Real x{} = {};\n", index, expression_for(layer.inputs[index]));
    }
    body += fmt::format("    {} = {};\n  }}\n", last, with_faults(call, layer));
    variables[layer.outputs.front().name] = last;
  }
  if (rows.in_runs) {
    call.define("Finished", variable_type(result.type.data));
    return call.add_function(fmt::format(
        "static inline __attribute__((always_inline)) void finish(const {0}* values, Finished* results, int row, "
        "int column, HELPER_PARAMETERS) {{\n{1}  UNROLLED(lane, 8) {{\n  const {0} value = values[lane];\n{2}"
        "  results[lane] = {3};\n  ++column;\n  }}\n}}\n",
        variable_type(produced.type.data), runs, body, last));
  }
  call.add_function(fmt::format(
      "static inline __attribute__((always_inline)) {} finish({} value, float partner, int row, int column, "
      "HELPER_PARAMETERS) {{\n{}  return {};\n}}\n",
      variable_type(result.type.data), variable_type(produced.type.data), body, last));
  call.define("FINISH(value, row, column)",
              fmt::format("finish(value, {}, row, column, ARGUMENTS)", partner.empty() ? "0" : "partner"));
}

Rows uniform_rows(const std::vector<Layer>& chain, Variation variation) {
  const Shape& shape = chain.back().outputs.front().type.shape;
  Rows rows{std::max<std::size_t>(shape.size(), 1) - 1};
  rows.columns = product(shape, variation == Variation::none || shape.size() < 2 ? 0 : 1);
  for (const Layer& layer : chain) {
    for (const Value& input : layer.inputs) {
      if (input) rows.columns = std::min(rows.columns, simplified(expansion(input.type.shape, shape)).axes.back().size);
    }
  }
  return rows;
}

std::vector<Layer> chain_after(const Layer& layer, std::string formula, std::vector<Value> operands) {
  operands.insert(operands.begin(), layer.outputs.front());
  std::vector<Layer> chain = layer.detail.fused;
  chain.insert(
      chain.begin(),
      {.inputs = std::move(operands), .outputs = {layer.outputs.front()}, .detail = {.formula = std::move(formula)}});
  return chain;
}

}  // namespace kernlap::ops
