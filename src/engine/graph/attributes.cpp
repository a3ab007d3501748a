#include "engine/graph/attributes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace kernlap::graph {
namespace {

/// Every attribute that an operator has in any opset that we run, whether or not it changes an inference.
constexpr auto kAttributesOf = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Add", "axis broadcast"},
    {"AveragePool", "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"BatchNormalization", "epsilon is_test momentum spatial training_mode"},
    {"Cast", "round_mode saturate to"},
    {"Clip", "max min"},
    {"Concat", "axis"},
    {"Constant", "sparse_value value value_float value_floats value_int value_ints value_string value_strings"},
    {"ConstantOfShape", "value"},
    {"Conv", "auto_pad dilations group kernel_shape pads strides"},
    {"ConvTranspose", "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"Div", "axis broadcast"},
    {"Dropout", "is_test ratio seed"},
    {"Elu", "alpha"},
    {"Flatten", "axis"},
    {"Gather", "axis"},
    {"Gelu", "approximate"},
    {"Gemm", "alpha beta broadcast transA transB"},
    {"HardSigmoid", "alpha beta"},
    {"InstanceNormalization", "epsilon"},
    {"LRN", "alpha beta bias size"},
    {"LeakyRelu", "alpha"},
    {"LogSoftmax", "axis"},
    {"MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    {"Mul", "axis broadcast"},
    {"Pad", "mode pads value"},
    {"Pow", "axis broadcast"},
    {"PriorBox",
     "aspect_ratio clip density fixed_ratio fixed_size flip max_size min_max_aspect_ratios_order min_size offset "
     "scale_all_sizes step variance"},
    {"ReduceMax", "axes keepdims noop_with_empty_axes"},
    {"ReduceMean", "axes keepdims noop_with_empty_axes"},
    {"ReduceSum", "axes keepdims noop_with_empty_axes"},
    {"Reshape", "allowzero shape"},
    {"Resize",
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode"},
    {"Shape", "end start"},
    {"Slice", "axes ends starts"},
    {"Softmax", "axis"},
    {"Split", "axis num_outputs split"},
    {"Squeeze", "axes"},
    {"Sub", "axis broadcast"},
    {"Transpose", "perm"},
    {"Unsqueeze", "axes"},
});
constexpr std::string_view kWithoutAttributes =
    "Abs Erf Exp Expand GlobalAveragePool GlobalMaxPool HardSwish Identity Log MatMul Max Min Neg PRelu Relu Sigmoid "
    "Softplus Sqrt Sum Tanh";

/// A hint about memory that old exporters put on many operators.
constexpr std::string_view kLegacyHint = "consumed_inputs";

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

/// Empty for an operator that is not built in.
std::optional<std::vector<std::string_view>> attributes_of(std::string_view type) {
  for (const auto& [name, attributes] : kAttributesOf) {
    if (name == type) return words_of(attributes);
  }
  if (std::ranges::count(words_of(kWithoutAttributes), type) > 0) return std::vector<std::string_view>();
  return std::nullopt;
}

}  // namespace

void UnknownAttributes::check(const Node& node) {
  const auto known = node.attributes.empty() ? std::nullopt : attributes_of(node.type);
  if (!known) return;
  for (const auto& [name, value] : node.attributes) {
    if (name != kLegacyHint && std::ranges::count(*known, name) == 0)
      ++found_.try_emplace({node.type, name}, Users{node.name}).first->second.count;
  }
}

std::vector<std::string> UnknownAttributes::warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [key, users] : found_) {
    const auto& [type, attribute] = key;
    const auto known = attributes_of(type).value_or(std::vector<std::string_view>());
    warnings.push_back(fmt::format("The built-in {} has no attribute '{}', and ignores it (node '{}'{}). It has {}.",
                                   type, attribute, users.first,
                                   users.count > 1 ? fmt::format(" and {} more", users.count - 1) : "",
                                   known.empty() ? "none" : fmt::format("{}", fmt::join(known, ", "))));
  }
  return warnings;
}

}  // namespace kernlap::graph
