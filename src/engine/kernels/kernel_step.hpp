#pragma once

#include "kernlap/registry.hpp"

namespace kernlap::ops {

/// Which sizes may differ when a layer is planned again. No kernel's source may depend on those.
enum class Variation : std::uint8_t { none, batch, any };

/// The instructions by which kernels reach a device's matrix units, the best last.
enum class MatrixUnits : std::uint8_t { none, emulated, mma, wgmma };
/// What those are used for: products of float16, products of 8-bit integers, and attention in float16. Chains of
/// launches use no matrix units, but need the same devices and the same check.
enum class UnitWork : std::uint8_t { halves, bytes, attention, chains };

/// Every Step is one of these. It has what only the built-in kernels need.
class KernelStep : public Step {
 public:
  static KernelStep& of(Step& step) { return static_cast<KernelStep&>(step); }

  virtual Variation variation() const = 0;
  /// What this layer gave for `purpose` when it was first planned, so that its later plans choose the same kernels.
  virtual Shape as_first_planned(std::string_view purpose, Shape sizes) = 0;
  /// Builds the programs of launches that another plan may need, and does not launch them.
  virtual void build_ahead(const std::function<void(Step&)>& prepare) = 0;

  /// A constant that is made once for all the plans. `how` tells it from all else that comes from `sources`.
  virtual Memory derived(std::string how, const std::vector<Tensor>& sources, const std::function<Tensor()>& make) = 0;

  /// Those that have passed their check for `work`. None in the form for a CPU.
  virtual MatrixUnits matrix_units(UnitWork work) = 0;
  /// Ints of this step's own, which begin as 0. Its kernels must leave them so.
  virtual Memory counters(std::size_t count) = 0;

  /// For kernels that can fail a run: its record of the first fault, and the run's number, which is an int.
  virtual std::pair<Memory, Memory> fault_record() = 0;
  /// The code by which they report `message`, in which "{}" stands for a number that they give.
  virtual std::int32_t fault_code(const Layer& layer, std::string_view message) = 0;

 protected:
  ~KernelStep() = default;
};

}  // namespace kernlap::ops
