#include "runtime/cl/kernel.hpp"

#include <algorithm>

#include "base/query.hpp"
#include "base/status.hpp"

namespace kernlap {
namespace {

Handle<cl_kernel> create_kernel(const Program& program, const std::string& name) {
  cl_int status = CL_SUCCESS;
  auto kernel = Handle<cl_kernel>::adopt(clCreateKernel(program.get(), name.c_str(), &status));
  check_status(status, "find the kernel '" + name + "' in its program");
  return kernel;
}

}  // namespace

Kernel::Kernel(Handle<cl_kernel> kernel) : shared_(std::make_shared<Shared>()) {
  if (!kernel) throw Error("a kernel's handle is null");
  shared_->name = query_text(clGetKernelInfo, kernel.get(), CL_KERNEL_FUNCTION_NAME);
  shared_->kernel = std::move(kernel);
}

Kernel::Kernel(const Program& program, const std::string& name) : Kernel(create_kernel(program, name)) {
  shared_->fewest_arguments = query<cl_uint>(clGetKernelInfo, get(), CL_KERNEL_NUM_ARGS);
}

Kernel Kernel::retain(cl_kernel kernel) { return Kernel(Handle<cl_kernel>::retain(kernel)); }

const std::string& Kernel::name() const { return shared_->name; }

cl_kernel Kernel::get() const { return shared_->kernel.get(); }

void Argument::set(cl_kernel kernel, std::uint32_t index) const {
  cl_mem buffer = buffer_.get();
  const void* bytes = bytes_.empty() ? nullptr : bytes_.data();
  const cl_int status = clSetKernelArg(kernel, index, size_, buffer != nullptr ? &buffer : bytes);
  if (status != CL_SUCCESS) check_status(status, "set argument " + std::to_string(index));
}

void check_range(const Range& range, std::string_view kernel) {
  const std::size_t dimensions = range.global.size();
  const auto fits = [&](const auto& sizes) { return sizes.empty() || sizes.size() == dimensions; };
  if (dimensions >= 1 && dimensions <= 3 && fits(range.local) && fits(range.offset)) return;
  throw Error("the range of " + std::string(kernel) +
              " needs 1 to 3 global sizes, and as many local sizes and offsets or none");
}

PackedRange::PackedRange(const Range& range)
    : dimensions_(static_cast<std::uint32_t>(range.global.size())),
      has_local_(!range.local.empty()),
      has_offset_(!range.offset.empty()) {
  std::ranges::copy(range.global, global_.begin());
  std::ranges::copy(range.local, local_.begin());
  std::ranges::copy(range.offset, offset_.begin());
}

std::int32_t PackedRange::enqueue(cl_command_queue queue, cl_kernel kernel, std::span<const cl_event> waits,
                                  cl_event* event) const {
  return clEnqueueNDRangeKernel(queue, kernel, dimensions_, has_offset_ ? offset_.data() : nullptr, global_.data(),
                                has_local_ ? local_.data() : nullptr, static_cast<cl_uint>(waits.size()),
                                waits.empty() ? nullptr : waits.data(), event);
}

}  // namespace kernlap
