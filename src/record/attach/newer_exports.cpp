// OpenCL 3.1's one new function, for code that is linked with a loader. Older headers have no place for it in their
// dispatch table, so it is hooked as an extension is. exports.cpp says why it has a version.
#include <atomic>

#include "record/attach/bindings.hpp"

namespace {

using kernlap::capture::Word;
using Target = kernlap::capture::Pointer<kernlap::capture::Function::clGetKernelSuggestedLocalWorkSize>;
constexpr const char* kName = "clGetKernelSuggestedLocalWorkSize";

}  // namespace

asm(".symver interposed_suggested_size, clGetKernelSuggestedLocalWorkSize@OPENCL_3.1");

extern "C" [[gnu::visibility("default")]] cl_int interposed_suggested_size(Word queue, Word kernel, Word axes,
                                                                           Word offset, Word global, Word local) {
  using namespace kernlap::attach;
  static constinit std::atomic<void*> common_hook{nullptr};
  void* real = common_hook;
  if (real == nullptr) {
    real = find_for_caller(__builtin_return_address(0), kName);
    if (real == nullptr) return CL_INVALID_OPERATION;
    real = hook_for_extension(table_for_loader(real), kName, real);
    // A loader in the global scope is every caller's.
    if (find_next(kName) != nullptr) common_hook = real;
  }
  return reinterpret_cast<Target>(real)(queue, kernel, axes, offset, global, local);
}
