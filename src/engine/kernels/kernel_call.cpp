#include "engine/kernels/kernel_call.hpp"

#include <bit>

#include "base/query.hpp"
#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPrelude =
#include "prelude.cl.inc"
    ;
constexpr std::string_view kCpuPrelude =
#include "cpu_prelude.cl.inc"
    ;

}  // namespace

KernelCall::KernelCall(Step& step, std::string name) : step_(KernelStep::of(step)), name_(std::move(name)) {
  define("NAME", name_).define("GPU_FORM", is_for_gpu());
}

void KernelCall::add_parameter(std::string_view type, const std::string& name,
                               std::variant<Step::Memory, Argument> argument) {
  const char* comma = arguments_.empty() ? "" : ", ";
  parameters_ += fmt::format("{}{} {}", comma, type, name);
  passed_on_ += comma + name;
  arguments_.push_back(std::move(argument));
}

KernelCall& KernelCall::add_buffer(std::string_view qualifier, const std::string& name, Array array) {
  const graph::DataTraits& element = graph::traits(array.data);
  add_parameter(fmt::format("{} {}* ONLY", qualifier, element.stored), name, array.memory);
  return define(name + "_stored", element.stored).define(name + "_format", element.format);
}

KernelCall& KernelCall::input(const std::string& name, Array array) { return add_buffer("global const", name, array); }

KernelCall& KernelCall::output(const std::string& name, Array array) { return add_buffer("global", name, array); }

KernelCall& KernelCall::define(std::string_view name, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", name, text);
  return *this;
}

KernelCall& KernelCall::define(std::string_view name, std::int64_t value) {
  require_modest({&value, 1}, name);
  return define(name, fmt::format("({})", value));
}

std::string KernelCall::size(std::string name, std::int64_t value, Variation changed_by) {
  if (is_for_gpu() && step_.variation() < changed_by) {
    define(name, value);
  } else {
    require_modest({&value, 1}, name);
    add_parameter("const int", name, Argument(static_cast<std::int32_t>(value)));
  }
  return name;
}

std::string KernelCall::scalar(std::string name, const Tensor& value) {
  const std::string_view type = number_type(value.type().data);
  graph::with_number(value.type().data, [&]<class Number>(Number) {
    const Number number = graph::elements<Number>(value).front();
    if (!is_for_gpu() || varies()) return add_parameter(fmt::format("const {}", type), name, Argument(number));
    const auto bits = std::bit_cast<std::conditional_t<sizeof number == 4, std::uint32_t, std::uint64_t>>(number);
    define(name, fmt::format("as_{}({:#x}{})", type, bits, sizeof number == 4 ? "u" : "ul"));
  });
  return name;
}

std::string KernelCall::fault(const Layer& layer, std::string_view message) {
  if (!std::exchange(has_fault_record_, true)) {
    const auto [record, run] = step_.fault_record();
    add_parameter("global int*", "fault_record", record);
    add_parameter("const int", "run_number", run);
  }
  std::string name = fmt::format("fault{}", arguments_.size());
  add_parameter("const int", name, Argument(step_.fault_code(layer, message)));
  return name;
}

void KernelCall::add_function(std::string_view text) { functions_ += text; }

void KernelCall::launch(std::string_view source, std::int64_t groups, std::int64_t group_size, std::int64_t rows) {
  define("GROUP_SIZE", group_size).define("PARAMETER_LIST(ONLY)", parameters_).define("ARGUMENTS", passed_on_);
  const auto width = static_cast<std::size_t>(group_size);
  Range range{{groups * width}, {width}};
  if (!is_for_gpu()) range = {{groups * width, static_cast<std::size_t>(rows)}, {width, 1}};
  step_.launch(fmt::format("{}{}{}{}{}", definitions_, kPrelude, is_for_gpu() ? "" : kCpuPrelude, functions_, source),
               name_, std::move(range), std::move(arguments_));
}

void KernelCall::launch_for_each(std::string_view source, std::int64_t rows, std::int64_t columns,
                                 Variation columns_changed_by) {
  constexpr std::int64_t kStretch = 4096;
  size("ROWS", rows);
  size("COLUMNS", columns, columns_changed_by);
  if (!is_for_gpu()) return define("STRETCH", kStretch).launch(source, divide_up(columns, kStretch), 1, rows);
  // Where there may be few, groups that are small enough for a chain.
  const bool are_few = varies() || rows * columns <= 1 << 15;
  const std::int64_t group = std::min<std::int64_t>(largest_group(step_), are_few ? 128 : 256);
  launch(source, divide_up(rows * columns, group), group);
}

std::int64_t largest_group(const Step& step) {
  const auto most = query<std::size_t>(clGetDeviceInfo, step.device().get(), CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return static_cast<std::int64_t>(std::bit_floor(std::clamp<std::size_t>(most, 1, 256)));
}

std::int64_t compute_units(const Step& step) {
  return std::max(query<cl_uint>(clGetDeviceInfo, step.device().get(), CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
}

bool has_wide_vectors(const Step& step) {
  return query<cl_uint>(clGetDeviceInfo, step.device().get(), CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) >= 16;
}

std::int64_t local_memory(const Step& step) {
  return query<cl_long>(clGetDeviceInfo, step.device().get(), CL_DEVICE_LOCAL_MEM_SIZE);
}

std::string_view number_type(DataType data) {
  const bool is_own = data == DataType::float64 || data == DataType::uint64;
  return graph::traits(is_own ? data : graph::widened(data)).stored;
}

Array upload_indices(Step& step, const std::vector<std::int32_t>& indices) {
  const TensorType type{DataType::int32, {std::ssize(indices)}};
  return {step.constant(Tensor::of_bytes(type, std::as_bytes(std::span(indices)))), type.data};
}

}  // namespace kernlap::ops
