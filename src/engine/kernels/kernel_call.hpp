#pragma once

#include "engine/kernels/kernel_step.hpp"

namespace kernlap::ops {

/// A buffer, and the type of its elements.
struct Array {
  Step::Memory memory;
  DataType data = DataType::float32;
};

inline Array array_of(Step& step, const Value& value) { return {step.read(value), value.type.data}; }
inline Array input_array(Step& step, std::size_t index) { return array_of(step, step.layer().input(index)); }
inline Array output_array(Step& step, const Value& value) { return {step.write(value), value.type.data}; }
inline Array result_array(Step& step) { return output_array(step, step.layer().result()); }
inline Array scratch_array(Step& step, DataType data, std::int64_t count) {
  return {step.scratch(TensorType{data, {count}}.bytes()), data};
}

/// Puts together one launch of a built-in kernel, which is declared as `KERNEL { ... }`.
class KernelCall {
 public:
  KernelCall(Step& step, std::string name);

  KernelStep& step() const { return step_; }
  bool is_for_gpu() const { return step_.form() == KernelForm::gpu; }
  bool varies() const { return step_.variation() != Variation::none; }

  /// Buffers, for prelude.cl's AT and PUT.
  KernelCall& input(const std::string& name, Array array);
  KernelCall& output(const std::string& name, Array array);

  /// A macro.
  KernelCall& define(std::string_view name, std::string_view text);
  KernelCall& define(std::string_view name, std::int64_t value);
  /// A macro for a GPU, where dividing by a constant matters, unless it is `changed_by` the step's variation. For a
  /// CPU, whose drivers are slow to build, it is always an argument, so that layers share programs. Gives `name`.
  std::string size(std::string name, std::int64_t value, Variation changed_by = Variation::batch);
  /// The same for a number of any type.
  std::string scalar(std::string name, const Tensor& value);
  std::string scalar(std::string name, float value) { return scalar(std::move(name), Tensor::of_floats({}, {value})); }
  /// Gives a code for prelude.cl's FAIL: see KernelStep::fault_code.
  std::string fault(const Layer& layer, std::string_view message);
  /// Goes before the kernel. It may take HELPER_PARAMETERS, which ARGUMENTS passes on.
  void add_function(std::string_view text);

  /// With `groups` work-groups of `group_size` work-items. For a CPU, a second dimension repeats them `rows` times.
  void launch(std::string_view source, std::int64_t groups, std::int64_t group_size, std::int64_t rows = 1);
  /// For a kernel that uses FOR_EACH.
  void launch_for_each(std::string_view source, std::int64_t rows, std::int64_t columns,
                       Variation columns_changed_by = Variation::batch);

 private:
  void add_parameter(std::string_view type, const std::string& name, std::variant<Step::Memory, Argument> argument);
  KernelCall& add_buffer(std::string_view qualifier, const std::string& name, Array array);

  KernelStep& step_;
  std::string name_;
  std::string definitions_;
  std::string parameters_;
  std::string passed_on_;
  std::string functions_;
  Step::Arguments arguments_;
  bool has_fault_record_ = false;
};

/// The largest work-group that our kernels use on this device: a power of two.
std::int64_t largest_group(const Step& step);
std::int64_t compute_units(const Step& step);
/// Whether a CPU has 32 registers of 16 floats, as with AVX-512, and not 16 of 8, as with AVX2.
bool has_wide_vectors(const Step& step);
/// In bytes, for a work-group.
std::int64_t local_memory(const Step& step);

/// The OpenCL C type that holds any value of `data`: float, double, long or ulong.
std::string_view number_type(DataType data);

/// For a kernel's `global const int*`.
Array upload_indices(Step& step, const std::vector<std::int32_t>& indices);

}  // namespace kernlap::ops
