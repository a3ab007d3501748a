// All that kernlap knows about vendors' matrix units: which a device has, and how a kernel reaches them.
#pragma once

#include "engine/kernels/kernel_step.hpp"

namespace kernlap::ops {

/// What `work` uses on a device that has `best`.
MatrixUnits units_for(UnitWork work, MatrixUnits best);

/// The best that `device` says it has for `work`, unless $KERNLAP_MATRIX_UNITS names others. Nothing has been checked.
MatrixUnits offered_units(const Device& device, UnitWork work);

/// Such as "wgmma_f16". The name of a kernel that uses the units ends in '_' and this.
std::string units_name(MatrixUnits units, UnitWork work);
/// Empty if it uses none.
std::string units_of_kernel(std::string_view kernel);

/// OpenCL C that defines the macros of emulated.cl, and Sum, for operands that are both float16 or both bytes. With
/// wgmma, WARPGROUPS is 1, and it also defines those for slabs of 64 x `columns` results.
std::string instructions_for(MatrixUnits units, DataType first, DataType second, std::int64_t columns = 0);

/// Builds any source, quietly, and also one that uses those macros.
Program build_program(const Device& device, const std::string& source);

/// A source whose kernel `multiply` takes any buffer of 64 KB, a float and a number of rounds, and only multiplies.
struct PeakKernel {
  static constexpr std::size_t kGroupSize = 256;
  std::string source;
  double operations = 0;  ///< Of a work-group in one round.
};
PeakKernel peak_kernel(MatrixUnits units, UnitWork work);

}  // namespace kernlap::ops
