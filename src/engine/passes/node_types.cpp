#include "engine/passes/node_types.hpp"

#include "engine/graph/layer.hpp"

namespace kernlap::passes {
namespace {

bool is_one_of(const std::string& type, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, type) > 0;
}

bool holds_type(const ops::Term& term, DataType data) { return term && !term.is_sequence() && term.data() == data; }

/// Whether it is a product or a table of embeddings, whose first input is narrowed even if all are float32.
bool begins_halves(const ops::Call& call) {
  const auto is_unknown = [](const ops::Term& term) { return term && !term.is_sequence() && !term.value().constant; };
  if (!holds_type(call.optional(0), DataType::float32) || std::ranges::none_of(call.terms, is_unknown)) return false;
  if (call.type == "Gather") return call[0].value().constant && call[0].rank() == 2 && call[0].size(1) > 1;
  // A product over a depth of 1 is how exporters make the angles of rotary embeddings, which need all their digits.
  if (call.type == "MatMul") return call[0].rank() > 0 && call[0].size(-1) > 1;
  return is_one_of(call.type, {"Conv", "ConvTranspose", "Gemm", "com.microsoft.MatMulNBits"});
}

bool follows_its_inputs(const std::string& type) {
  return is_one_of(type, {"Concat",
                          "Conv",
                          "ConvTranspose",
                          "Einsum",
                          "Gemm",
                          "MatMul",
                          "Attention",
                          "RotaryEmbedding",
                          "GroupNormalization",
                          "InstanceNormalization",
                          "LayerNormalization",
                          "RMSNormalization",
                          "SimplifiedLayerNormalization",
                          "com.microsoft.BiasGelu",
                          "com.microsoft.FastGelu",
                          "com.microsoft.FusedMatMul",
                          "com.microsoft.GroupQueryAttention",
                          "com.microsoft.MatMulNBits",
                          "com.microsoft.MultiHeadAttention",
                          "com.microsoft.RotaryEmbedding",
                          "com.microsoft.SkipLayerNormalization",
                          "com.microsoft.SkipSimplifiedLayerNormalization"});
}

/// Its lowest finite values must stay finite, or a query that sees no key would give NaN.
ops::Term narrowed(const ops::Term& term, bool is_mask) {
  constexpr double kLowestHalf = -65504;
  if (!is_mask) return term.cast(DataType::float16);
  return term.op("IsInf").where(term, term.op("Max", {term.like(kLowestHalf)})).cast(DataType::float16);
}

}  // namespace

void restore_types(const graph::Outline::Item& item, const std::function<ops::Term&(const std::string&)>& term_named) {
  const auto names = item.node.attributes.find(graph::kWidenedAttribute);
  if (names == item.node.attributes.end()) return;
  const auto& types = std::get<Shape>(item.node.attributes.at(graph::kStoredAttribute));
  for (std::size_t index = 0; const std::string& name : std::get<std::vector<std::string>>(names->second)) {
    const std::optional<DataType> data = graph::from_onnx(types.at(index++));
    if (!data || std::ranges::count(item.reads, name) == 0) continue;
    ops::Term& term = term_named(name);
    if (term.data() != graph::widened(*data)) continue;
    const graph::DataTraits& own = graph::traits(*data);
    const auto bound = [&](std::int64_t value) { return term.list({value}).reshape({}); };
    const bool is_checked = !term.value().constant && !graph::is_real(*data) && own.bits < 64;
    term = is_checked ? term.op("kernlap.Narrow", {bound(own.lowest()), bound(own.highest())}, {{"to", own.onnx}})
                      : term.cast(*data);
  }
}

bool is_halved(const Graph& graph, const std::vector<graph::Outline::Item>& items) {
  const auto is_half = [](const auto& constant) { return constant.second.type().data == DataType::float16; };
  return std::ranges::any_of(items,
                             [](const auto& item) { return item.node.attributes.contains(graph::kHalvedAttribute); }) &&
         std::ranges::count(graph.inputs, DataType::float16, &Graph::Input::data) == 0 &&
         std::ranges::none_of(graph.constants, is_half);
}

ops::Term unhalved(const ops::Term& term) {
  return holds_type(term, DataType::float16) ? term.cast(DataType::float32) : term;
}

void halve(ops::Call& call, const ops::Definition& definition) {
  const auto count = [&](DataType data) {
    return std::ranges::count_if(call.terms, [&](const ops::Term& term) { return holds_type(term, data); });
  };
  if (begins_halves(call)) call.terms.front() = narrowed(call.terms.front(), false);
  if (count(DataType::float16) == 0) return;
  if (call.type == "Cast") {
    // The graph takes this tensor for float32.
    if (call.integer("to") == graph::traits(DataType::float32).onnx)
      call.attributes["to"] = graph::traits(DataType::float16).onnx;
  } else if (definition.kernels.formula &&
             (!definition.lower || call.terms.size() == 2 || call.type == "BatchNormalization")) {
    call.attributes[graph::kHalvedAttribute] = 1;  // A formula takes its float32 operands as they are.
  } else if (follows_its_inputs(call.type)) {
    for (std::size_t index = 0; index < call.terms.size(); ++index) {
      const bool is_mask =
          (call.type == "Attention" && index == 3) || (call.type.ends_with("MultiHeadAttention") && index == 5);
      if (holds_type(call.terms[index], DataType::float32)) call.terms[index] = narrowed(call.terms[index], is_mask);
    }
  } else if (definition.takes_sequences || call.type == "BitCast" || call.type.find("Quantize") != std::string::npos ||
             (count(DataType::float32) > 0 && !is_one_of(call.type, {"Dropout", "Pad", "Resize", "Upsample"}))) {
    for (ops::Term& term : call.terms) term = unhalved(term);
  }
}

}  // namespace kernlap::passes
