// The elementwise work that a kernel does on each value before storing it.
#pragma once

#include "engine/kernels/kernel_call.hpp"

namespace kernlap::ops {

/// How a kernel sees its result: as rows, which span no more than its first `row_axes` axes, of `columns` elements.
struct Rows {
  static constexpr std::int64_t kRun = 8;

  std::size_t row_axes = 0;
  std::int64_t columns = 1;
  bool in_runs = false;  ///< It finishes kRun neighbours at a time. Their number must divide the last axis.
};

/// Defines FINISH(value, row, column), which applies `chain` to the element at row * FINISH_COLUMNS + column of the
/// step's result. `value` stands for `produced`, if there is such a tensor. For rows in runs, it defines what
/// prelude.cl's FINISH_RUN needs instead. A tensor named `partner` is not read either: the kernel has it in a float
/// called partner.
///
/// A formula sees its operands as the type that working_type gives, which is also called Real. `fail("why")` in it
/// fails the run, with x0 for a "{}".
void add_epilogue(KernelCall& call, const std::vector<Layer>& chain, const Value& produced, Rows rows,
                  const std::string& partner = {});

/// float64, float32, uint64 or int64.
DataType working_type(const Layer& layer);

/// The longest rows over which every input of `chain` is contiguous or constant.
Rows uniform_rows(const std::vector<Layer>& chain, Variation variation);

/// The layers fused into `layer`, after one that applies `formula` to its first output, as x0, and `operands`.
std::vector<Layer> chain_after(const Layer& layer, std::string formula, std::vector<Value> operands);

}  // namespace kernlap::ops
