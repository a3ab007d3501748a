// The elementwise work that a kernel does on each value before storing it.
#pragma once

#include "engine/ops/kernel_call.hpp"

namespace kernlap::ops {

/// Defines FINISH(value, row, column), which applies `chain` to the element at row * `columns` + column of the step's
/// result. `value` stands for the tensor named `produced`, if there is one.
void add_epilogue(KernelCall& call, const std::vector<Layer>& chain, const std::string& produced, std::int64_t columns);

/// The longest run of a result's last elements over which every input of `chain` is contiguous or constant.
std::int64_t uniform_columns(const std::vector<Layer>& chain);

/// The layers fused into `layer`, after one that applies `formula` to its first output, as x0, and `operands`.
std::vector<Layer> chain_after(const Layer& layer, std::string formula, std::vector<Value> operands);

}  // namespace kernlap::ops
