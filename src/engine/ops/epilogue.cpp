#include "engine/ops/epilogue.hpp"

#include "engine/ops/remap.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

/// Where an operand's element is. Terms that depend on the row alone can be lifted out of a loop over columns.
std::string offset_in(KernelCall& call, const std::string& operand, const Shape& from, const Shape& to,
                      const std::string& columns_name, std::int64_t columns) {
  const std::string index = fmt::format("(row * {} + column)", columns_name);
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

}  // namespace

void add_epilogue(KernelCall& call, const std::vector<Layer>& chain, const std::string& produced,
                  std::int64_t columns) {
  const std::string columns_name = call.size("FINISH_COLUMNS", columns);
  std::map<std::string, std::string> variables{{produced, "value"}};
  std::string last = "value";
  std::string body;
  int operands = 0;
  const auto expression_for = [&](const Value& input, const Shape& shape) {
    if (input.constant && input.type.count() == 1) return literal(input.constant->floats().front());
    if (!input.name.empty() && variables.contains(input.name)) return variables[input.name];
    const std::string operand = fmt::format("operand{}", operands++);
    call.parameter("float", operand, call.step().read(input));
    return fmt::format("{}[{}]", operand, offset_in(call, operand, input.type.shape, shape, columns_name, columns));
  };
  for (std::size_t position = 0; position < chain.size(); ++position) {
    const Layer& layer = chain[position];
    last = fmt::format("v{}", position);
    body += fmt::format("  float {};\n  {{\n", last);
    for (std::size_t index = 0; index < layer.inputs.size(); ++index) {
      if (!layer.inputs[index]) continue;
      body += fmt::format("    const float x{} = {};\n", index,
                          expression_for(layer.inputs[index], layer.outputs.front().type.shape));
    }
    body += fmt::format("    {} = {};\n  }}\n", last, layer.detail.formula);
    variables[layer.outputs.front().name] = last;
  }
  call.add_function(fmt::format(
      "static inline float finish(float value, int row, int column HELPER_PARAMETERS) {{\n{}  return {};\n}}\n", body,
      last));
  call.define("FINISH(value, row, column)", "finish(value, row, column ARGUMENTS)");
}

std::int64_t uniform_columns(const std::vector<Layer>& chain) {
  const Shape& shape = chain.front().outputs.front().type.shape;
  std::int64_t columns = product(shape);
  for (const Layer& layer : chain) {
    for (const Value& input : layer.inputs)
      columns = std::min(columns, simplified(expansion(input.type.shape, shape)).axes.back().size);
  }
  return columns;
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
