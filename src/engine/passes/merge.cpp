#include "engine/passes/merge.hpp"

#include "engine/ops/attention.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

using ops::Attention;

/// A product with known weights, and perhaps a sum with a known bias.
struct Projection {
  const Op* product = nullptr;
  const Op* sum = nullptr;
  Tensor bias = {};
  std::size_t operand = 0;

  std::int64_t width() const { return product->shape(1).back(); }
};

std::optional<Projection> projection_to(Match& match, Readers& readers, std::size_t operand) {
  Projection projection{.operand = operand};
  const auto take_product = [&](const Value& value) {
    const Op* product = projection.product = match.take(value, "MatMul");
    return product != nullptr && product->inputs[1].constant && product->shape(1).size() == 2 &&
           product->inputs[0].type.count() > 0 && readers.of(value).size() == 1;
  };
  const Value& result = match.root().inputs[operand];
  projection.sum = match.take(result, "Add");
  const auto take_both = [&](const Value& value, const Value& bias) {
    projection.bias = bias.constant.value_or(Tensor());
    return take_product(value) && bias.constant && bias.type.shape == Shape{projection.width()};
  };
  const bool is_one = projection.sum != nullptr
                          ? readers.of(result).size() == 1 && match.either_way(projection.sum, take_both)
                          : take_product(result);
  // Its heads must lie within a row, and its positions and images step over whole rows.
  const Attention form = Attention::of(match.root());
  const auto [image, head, position] = form.strides[operand];
  const std::int64_t heads = operand == 0 ? form.heads : form.key_heads;
  const bool suits =
      is_one && image % projection.width() == 0 && position % projection.width() == 0 &&
      form.starts[operand] + (heads - 1) * head + (operand < 2 ? form.size : form.value_size) <= projection.width();
  return suits ? std::optional(projection) : std::nullopt;
}

/// Along their last axis.
Tensor joined(const std::vector<Tensor>& parts) {
  Layer layer{.attributes = {{"axis", -1}}, .outputs = {{"joined"}}};
  for (const Tensor& part : parts) layer.inputs.push_back(ops::constant_value(part));
  const Operator& meaning = ops::definition_of(ops::definitions(), "Concat").meaning;
  meaning.infer(layer);
  return meaning.fold(layer).front();
}

/// Gives the ops that go before `attention`, which then reads their result.
std::vector<Op> merged(const std::vector<Projection>& parts, Op& attention, Resolved& stage, graph::Memo& memo) {
  Op product = *parts.front().product;
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  const Op* first_sum = nullptr;
  for (const Projection& part : parts) {
    weights.push_back(part.product->known(1));
    biases.push_back(part.sum != nullptr ? part.bias.converted(DataType::float32)
                                         : Tensor::of_floats({part.width()}, std::vector<float>(part.width())));
    for (const Op* op : {part.product, part.sum}) {
      if (op != nullptr) stage.rows.note_fused(op->name, product.name);
    }
    if (first_sum == nullptr) first_sum = part.sum;
  }
  product.inputs[1] = ops::constant_value(memo.get("joined", weights, stage.held, [&] { return joined(weights); }));
  const std::int64_t width = product.shape(1).back();
  product.outputs.front().name += " (merged)";
  product.outputs.front().type.shape.back() = width;
  stage.rows[product.name].inputs = {product.inputs[0].type, product.inputs[1].type};
  stage.rows[product.name].outputs = {product.outputs.front().type};
  std::vector result{product};
  if (first_sum != nullptr) {
    Op& sum = result.emplace_back(*first_sum);
    sum.inputs = {product.outputs.front(), ops::constant_value(joined(biases))};
    sum.outputs = {{sum.outputs.front().name + " (merged)", product.outputs.front().type}};
  }

  Attention form = Attention::of(attention);
  for (std::int64_t start = 0; const Projection& part : parts) {
    attention.inputs[part.operand] = result.back().outputs.front();
    for (const std::size_t axis : {0, 2})
      form.strides[part.operand][axis] = form.strides[part.operand][axis] / part.width() * width;
    form.starts[part.operand] += std::exchange(start, start + part.width());
  }
  attention.attributes = form.attributes();
  return result;
}

}  // namespace

void merge_projections(Resolved& stage, graph::Memo& memo) {
  const auto makers = makers_in(stage);
  Readers readers(stage);
  std::vector<Op> result;
  for (Op op : stage.ops) {
    std::map<std::string, std::vector<Projection>> by_source;
    for (std::size_t operand = 0; operand < 3 && op.type == Attention::kType && !op.is_on_host; ++operand) {
      Match match(makers, op);
      if (const std::optional<Projection> found = projection_to(match, readers, operand))
        by_source[found->product->inputs[0].name].push_back(*found);
    }
    for (const auto& [source, parts] : by_source) {
      if (parts.size() > 1) std::ranges::move(merged(parts, op, stage, memo), std::back_inserter(result));
    }
    result.push_back(std::move(op));
  }
  stage.ops = std::move(result);
  stage.prune();
}

}  // namespace kernlap::passes
