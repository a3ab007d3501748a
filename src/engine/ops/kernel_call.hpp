#pragma once

#include "kernlap/registry.hpp"

namespace kernlap::ops {

/// Puts together one launch of a built-in kernel, which is declared as `KERNEL(its buffers... PARAMETERS)`.
class KernelCall {
 public:
  KernelCall(Step& step, std::string name, const std::vector<Step::Memory>& buffers);

  Step& step() const { return step_; }
  bool is_for_gpu() const { return step_.form() == KernelForm::gpu; }

  /// A macro.
  KernelCall& define(std::string_view name, std::string_view text);
  KernelCall& define(std::string_view name, std::int64_t value);
  /// A macro for a GPU, where dividing by a constant matters. For a CPU, whose drivers are slow to build, it is an
  /// argument, so that layers share programs. Gives `name`.
  std::string size(std::string name, std::int64_t value);
  /// A buffer to read, in PARAMETERS.
  void parameter(std::string_view element, const std::string& name, Step::Memory memory);
  /// Goes before the kernel. It may take HELPER_PARAMETERS, which ARGUMENTS passes on.
  void add_function(std::string_view text);

  /// With `groups` work-groups of `group_size` work-items. For a CPU, a second dimension repeats them `rows` times.
  void launch(std::string_view source, std::int64_t groups, std::int64_t group_size, std::int64_t rows = 1);
  /// For a kernel that uses FOR_EACH.
  void launch_for_each(std::string_view source, std::int64_t rows, std::int64_t columns);

 private:
  Step& step_;
  std::string name_;
  std::string definitions_;
  std::string parameters_;
  std::string passed_on_;
  std::string functions_;
  Step::Arguments arguments_;
};

/// The largest work-group that our kernels use on this device: a power of two.
std::int64_t largest_group(const Step& step);

/// An exact OpenCL C literal.
std::string literal(float value);

/// For a kernel's `global const int*`.
Step::Memory upload_indices(Step& step, const std::vector<std::int32_t>& indices);

}  // namespace kernlap::ops
