#pragma once

#include <gmock/gmock.h>

#include "kernlap/kernlap.hpp"

namespace kernlap {

using Floats = std::vector<float>;
using testing::ElementsAre;

inline Floats values_of(const Tensor& tensor) { return {tensor.floats().begin(), tensor.floats().end()}; }
inline Shape integers_of(const Tensor& tensor) { return {tensor.integers().begin(), tensor.integers().end()}; }
inline Tensor list_of(const Floats& values) { return Tensor::of_floats({std::ssize(values)}, values); }

inline auto throws(const std::string& text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

struct OnPocl : testing::Test {
  const Device device = Device::select("Portable");
};

}  // namespace kernlap
