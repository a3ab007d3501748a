#include "engine/ops/kernel_call.hpp"

#include <bit>

#include "base/query.hpp"
#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kPrelude =
#include "prelude.cl.inc"
    ;

}  // namespace

KernelCall::KernelCall(Step& step, std::string name, const std::vector<Step::Memory>& buffers)
    : step_(step), name_(std::move(name)), arguments_(buffers.begin(), buffers.end()) {
  define("NAME", name_).define("GPU_FORM", is_for_gpu());
}

KernelCall& KernelCall::define(std::string_view name, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", name, text);
  return *this;
}

KernelCall& KernelCall::define(std::string_view name, std::int64_t value) {
  require_modest({&value, 1}, name);
  return define(name, fmt::format("({})", value));
}

std::string KernelCall::size(std::string name, std::int64_t value) {
  if (is_for_gpu()) {
    define(name, value);
  } else {
    require_modest({&value, 1}, name);
    parameters_ += ", const int " + name;
    passed_on_ += ", " + name;
    arguments_.emplace_back(Argument(static_cast<std::int32_t>(value)));
  }
  return name;
}

void KernelCall::parameter(std::string_view element, const std::string& name, Step::Memory memory) {
  parameters_ += fmt::format(", global const {}* ONLY {}", element, name);
  passed_on_ += ", " + name;
  arguments_.emplace_back(memory);
}

void KernelCall::add_function(std::string_view text) { functions_ += text; }

void KernelCall::launch(std::string_view source, std::int64_t groups, std::int64_t group_size, std::int64_t rows) {
  define("GROUP_SIZE", group_size).define("PARAMETER_LIST(ONLY)", parameters_).define("ARGUMENTS", passed_on_);
  const auto width = static_cast<std::size_t>(group_size);
  Range range{{groups * width}, {width}};
  if (!is_for_gpu()) range = {{groups * width, static_cast<std::size_t>(rows)}, {width, 1}};
  step_.launch(fmt::format("{}{}{}{}", definitions_, kPrelude, functions_, source), name_, std::move(range),
               std::move(arguments_));
}

void KernelCall::launch_for_each(std::string_view source, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kStretch = 4096;
  size("ROWS", rows);
  size("COLUMNS", columns);
  if (!is_for_gpu()) return define("STRETCH", kStretch).launch(source, divide_up(columns, kStretch), 1, rows);
  launch(source, divide_up(rows * columns, largest_group(step_)), largest_group(step_));
}

std::int64_t largest_group(const Step& step) {
  const auto most = query<std::size_t>(clGetDeviceInfo, step.device().get(), CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return static_cast<std::int64_t>(std::bit_floor(std::clamp<std::size_t>(most, 1, 256)));
}

std::string literal(float value) { return fmt::format("as_float({:#x}u)", std::bit_cast<std::uint32_t>(value)); }

Step::Memory upload_indices(Step& step, const std::vector<std::int32_t>& indices) {
  return step.constant(Tensor::of_bytes({DataType::float32, {std::ssize(indices)}}, std::as_bytes(std::span(indices))));
}

}  // namespace kernlap::ops
