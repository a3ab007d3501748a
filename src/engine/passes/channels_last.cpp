#include "engine/passes/channels_last.hpp"

#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/window.hpp"
#include "engine/ops/channels_last.hpp"
#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

using ops::product;

constexpr std::int64_t kRun = ops::Rows::kRun;
constexpr std::int64_t kMostUnrolledTaps = 49;

/// Of a shape, or of a list of axes.
Shape second_moved_last(Shape list) {
  std::rotate(list.begin() + 1, list.begin() + 2, list.end());
  return list;
}

/// The permutation that undoes second_moved_last.
Shape last_moved_second(std::size_t rank) {
  Shape order = ops::first_axes(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

bool is_image(const TensorType& type) { return (type.shape.size() == 3 || type.shape.size() == 4) && type.count() > 0; }

bool is_convolution(const Op& op) {
  return op.is_plain && op.type == "Conv" && op.inputs[0].type.data == DataType::float16 &&
         is_image(op.inputs[0].type) && op.inputs[1].constant;
}

/// Each op that can is done again with its channels last, and its old result becomes a transposition of the new one.
/// Those that nothing reads are then pruned.
class Rewriter {
 public:
  explicit Rewriter(const Resolved& stage) : makers_(makers_in(stage)) {}

  std::vector<Op> rewritten(const Op& op) {
    Match match(makers_, op, "channels last");
    match_ = &match;
    if (!op.is_plain || std::ranges::count_if(op.outputs, &Value::operator bool) != 1 || !op.outputs.front())
      return {op};
    const Value& result = op.outputs.front();
    if (op.type == "Transpose" && is_made_last(op.inputs[0]) && op.has("perm")) {
      Shape order;
      const Shape back = last_moved_second(result.type.shape.size());
      for (const std::size_t axis : ops::distinct_axes(op.integers("perm"), back.size())) order.push_back(back[axis]);
      finish_by_moving(made_[op.inputs[0].name], order);
      return match.replacement;
    }
    if (op.type == "Transpose" && is_image(result.type) &&
        op.integers("perm", Shape()) == last_moved_second(result.type.shape.size())) {
      made_[result.name] = op.inputs[0];
    }
    const Value made = is_convolution(op) ? convolution(op)
                       : std::ranges::any_of(op.inputs, [&](const Value& input) { return is_made_last(input); })
                           ? follower(op)
                           : Value();
    if (!made) return {op};
    finish_by_moving(made, last_moved_second(made.type.shape.size()));
    if (is_image(result.type)) made_[result.name] = made;
    return match.replacement;
  }

 private:
  bool is_made_last(const Value& value) const {
    const auto found = made_.find(value.name);
    return !value.constant && is_image(value.type) && found != made_.end() &&
           found->second.type.shape == second_moved_last(value.type.shape);
  }

  void finish_by_moving(const Value& made, const Shape& order) {
    Shape long_axes = order;
    std::erase_if(long_axes, [&](std::int64_t axis) { return made.type.shape[axis] == 1; });
    if (!std::ranges::is_sorted(long_axes)) return void(match_->finish("Transpose", {made}, {{"perm", order}}));
    match_->finish("Reshape", {made, ops::constant_value(ops::list_tensor(match_->result().type.shape))});
  }

  /// An operand that broadcasts to `rank`, with its channels last.
  Value last(Value value, std::size_t rank) {
    if (!value || (value.constant && value.type.count() == 1)) return value;
    if (is_made_last(value) && value.type.shape.size() == rank) return made_[value.name];
    Shape& shape = value.type.shape;
    shape.insert(shape.begin(), rank - shape.size(), 1);
    const bool moves_nothing = shape[1] == 1 || product(shape, 2) == 1;
    if (moves_nothing) shape = second_moved_last(shape);
    if (value.constant) value.constant = value.constant->reshaped(shape);
    if (moves_nothing) return value;
    if (!value.constant && value.type.data == DataType::float16 && shape[1] % kRun == 0) return converted(value);
    return match_->add("Transpose", {value}, {{"perm", second_moved_last(ops::first_axes(rank))}});
  }

  /// With zeros up to a multiple of eight channels. It takes in a cast from float32.
  Value converted(const Value& value) {
    Value& made = converted_[value.name + value.type.text()];
    const Op* cast = match_->maker(value);
    const bool is_cast = cast != nullptr && cast->type == "Cast" && cast->inputs[0].type.data == DataType::float32;
    if (!made) made = match_->add(ops::kToChannelsLast, {is_cast ? cast->inputs[0] : value});
    return made;
  }

  Value convolution(const Op& op) {
    const Shape& shape = op.shape(0);
    const Shape& weights = op.shape(1);
    const std::int64_t groups = op.integer("group", 1);
    const ops::WindowAxes axes = ops::sliding_axes(op, {weights.begin() + 2, weights.end()});
    if (std::ranges::any_of(axes, [](const ops::WindowAxis& axis) { return axis.spread != 1; })) return {};
    Attributes attributes = ops::window_attributes(axes);
    attributes["group"] = groups;
    const bool is_depthwise =
        groups == shape[1] && groups == weights[0] && groups % kRun == 0 && product(weights, 2) <= kMostUnrolledTaps;
    if (!is_depthwise && groups > 1 && ops::groups_to_join(groups, weights[1]) * weights[1] % kRun != 0) return {};
    std::vector<Value> inputs = op.inputs;
    inputs[0] = shape[1] % kRun == 0 ? last(inputs[0], shape.size()) : converted(inputs[0]);
    return match_->add(is_depthwise ? ops::kDepthwiseLast : ops::kConvLast, inputs, attributes);
  }

  Value follower(const Op& op) {
    const TensorType& result = op.outputs.front().type;
    const std::size_t rank = result.shape.size();
    if (op.type == "GlobalAveragePool" || op.type == "GlobalMaxPool" || op.type == "ReduceMean") return global_pool(op);
    if (!is_image(result) || graph::is_packed(result.data)) return {};
    if (op.definition->kernels.formula) return elementwise(op);
    if (op.type == "MaxPool" || op.type == "AveragePool") return pool(op);
    if (op.type == "Concat") {
      std::vector<Value> parts = op.inputs;
      for (Value& part : parts) part = last(part, rank);
      return match_->add("Concat", parts, {{"axis", last_moved_second(rank)[ops::axis_in(op.integer("axis"), rank)]}});
    }
    const bool keeps_channels = op.meaning->is_view && is_made_last(op.inputs[0]) &&
                                op.inputs[0].type.data == result.data &&
                                std::equal(result.shape.begin(), result.shape.begin() + 2, op.shape(0).begin());
    if (!keeps_channels) return {};
    return match_->add(
        "Reshape", {made_[op.inputs[0].name], ops::constant_value(ops::list_tensor(second_moved_last(result.shape)))});
  }

  Value elementwise(Op op) {
    Value& result = op.outputs.front();
    if (std::ranges::any_of(op.inputs, [](const Value& input) { return graph::is_packed(input.type.data); })) return {};
    for (Value& input : op.inputs) input = last(input, result.type.shape.size());
    result = {result.name + " (channels last)", {result.type.data, second_moved_last(result.type.shape)}};
    return match_->replacement.emplace_back(op).outputs.front();
  }

  Value pool(const Op& op) {
    const ops::WindowAxes axes = ops::sliding_axes(op, op.integers("kernel_shape", Shape()));
    if (op.inputs[0].type.data != DataType::float16 || op.shape(0)[1] % kRun != 0 ||
        ops::flat_window(axes).taps() > kMostUnrolledTaps)
      return {};
    Attributes attributes = ops::window_attributes(axes);
    attributes["is_max"] = op.type == "MaxPool" ? 1 : 0;
    attributes["count_include_pad"] = op.integer("count_include_pad", 0);
    return match_->add(ops::kPoolLast, {made_[op.inputs[0].name]}, attributes);
  }

  Value global_pool(const Op& op) {
    const std::size_t rank = op.shape(0).size();
    Shape pixels = ops::first_axes(rank);
    pixels.erase(pixels.begin(), pixels.begin() + 2);
    if (op.type == "ReduceMean") {
      Shape axes = ops::list_from(op, "axes", 1).value_or(Shape());
      for (std::int64_t& axis : axes) axis = static_cast<std::int64_t>(ops::axis_in(axis, rank));
      if (!std::ranges::is_permutation(axes, pixels)) return {};
    }
    for (std::int64_t& axis : pixels) --axis;
    return match_->add(op.type == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean",
                       {made_[op.inputs[0].name], ops::constant_value(ops::list_tensor(pixels))});
  }

  const std::unordered_map<std::string, const Op*> makers_;
  Match* match_ = nullptr;
  std::unordered_map<std::string, Value> made_;  ///< By the name of the tensor whose channels are first.
  std::unordered_map<std::string, Value> converted_;
};

}  // namespace

void put_channels_last(Resolved& stage, const std::function<bool()>& has_units) {
  if (std::ranges::none_of(stage.ops, is_convolution) || !has_units()) return;
  Rewriter rewriter(stage);
  std::vector<Op> result;
  for (const Op& op : stage.ops) std::ranges::move(rewriter.rewritten(op), std::back_inserter(result));
  stage.ops = std::move(result);
  stage.prune();
}

}  // namespace kernlap::passes
