#include "cl/kernel.hpp"

#include "base/query.hpp"
#include "cl/status.hpp"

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

Kernel::Kernel(const Program& program, const std::string& name) : Kernel(create_kernel(program, name)) {}

Kernel Kernel::retain(cl_kernel kernel) { return Kernel(Handle<cl_kernel>::retain(kernel)); }

const std::string& Kernel::name() const { return shared_->name; }

cl_kernel Kernel::get() const { return shared_->kernel.get(); }

}  // namespace kernlap
