#include "kernlap/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/data_types.hpp"
#include "engine/registry/definition.hpp"

namespace kernlap {
namespace {

// The operators of release 1.0, whose names stay taken. A program may have registered any other name for itself before
// kernlap had that operator, so there the program's goes first.
constexpr std::string_view kTakenWithKernels =
    " Abs Add AveragePool BatchNormalization Cast Clip Concat Conv ConvTranspose Div Elu Erf Exp Expand Gather Gelu "
    "Gemm"
    " GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish InstanceNormalization LRN LeakyRelu Log LogSoftmax MatMul"
    " Max MaxPool Min Mul Neg PRelu Pad Pow ReduceMax ReduceMean ReduceSum Relu Resize Sigmoid Slice Softmax Softplus"
    " Split Sqrt Sub Sum Tanh Transpose ";
constexpr std::string_view kTakenWithoutKernels =
    " Constant ConstantOfShape Dropout Flatten Identity PriorBox Reshape Shape Squeeze Unsqueeze ";

bool is_among(std::string_view types, const std::string& type) {
  return types.find(' ' + type + ' ') != std::string_view::npos;
}

bool is_built_in(const Registry& registry, const std::string& type) {
  return registry.find(type) != nullptr && ops::definition_behind(type, *registry.find(type)) != nullptr;
}

}  // namespace

const ops::Definition* ops::definition_behind(const std::string& type, const Operator& meaning) {
  const auto* built_in = meaning.infer.target<BuiltInInference>();
  return built_in != nullptr && built_in->definition->type == type ? built_in->definition : nullptr;
}

std::string Registry::Key::text() const {
  return fmt::format("{} ({}, {}, {})", type, engine == Engine::opencl ? "opencl" : "host", graph::name_of(data),
                     layout == Layout::row_major ? "row_major" : "channels_last");
}

const Operator* Registry::find(const std::string& type) const {
  const auto found = operators_.find(type);
  return found != operators_.end() ? &found->second : nullptr;
}

Registry& Registry::add(const std::string& type, Operator meaning) {
  if (!meaning.infer) throw Error(fmt::format("the operator {} has no `infer`", type));
  if (is_built_in(*this, type) && !is_among(kTakenWithKernels, type) && !is_among(kTakenWithoutKernels, type))
    operators_.erase(type);
  if (!operators_.emplace(type, std::move(meaning)).second)
    throw Error(fmt::format("the operator {} is already registered", type));
  return *this;
}

Registry& Registry::add(const Key& key, Implementation implementation) {
  const bool is_taken = key == Key{key.type} && is_built_in(*this, key.type) && is_among(kTakenWithKernels, key.type);
  if (is_taken || std::ranges::count(implementations_, key, &std::pair<Key, Implementation>::first) > 0)
    throw Error(fmt::format("{} is already registered. To go before it, use Registry::prefer", key.text()));
  return prefer(key, std::move(implementation));
}

Registry& Registry::prefer(const Key& key, Implementation implementation) {
  const bool is_host = key.engine == Engine::host;
  if (is_host ? !implementation.compute : !implementation.prepare)
    throw Error(fmt::format("the implementation of {} has no `{}`", key.text(), is_host ? "compute" : "prepare"));
  implementations_.emplace(implementations_.begin(), key, std::move(implementation));
  return *this;
}

}  // namespace kernlap
