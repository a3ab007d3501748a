#pragma once

#include "kernlap/tensor.hpp"

namespace kernlap::ops {

/// Floats are cut toward zero. Those beyond int64, and NaN, become its lowest value.
Tensor cast(const Tensor& tensor, DataType data);

}  // namespace kernlap::ops
