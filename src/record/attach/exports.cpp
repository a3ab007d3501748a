// Defines every core OpenCL function, for code that is linked with a loader.
//
// Each is exported under every version that loaders use, and as the default of none. So it satisfies only references
// that were linked with a loader, and leaves alone a library's own variable called clFinish, which a plain export would
// capture. KERNLAP_UNVERSIONED makes plain exports, for the vendors' loaders that have no versions.
#include "record/attach/define_entry_point.hpp"

#include "record/attach/bindings.hpp"

namespace {

/// With no loader in the process, only a weak reference can reach an export.
template <class Result, class... Arguments>
Result absent(Arguments... /*unused*/) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return CL_PLATFORM_NOT_FOUND_KHR;
  } else {
    return Result();
  }
}

template <class Result, class... Arguments>
auto or_absent(Result (*function)(Arguments...)) {
  return function != nullptr ? function : &absent<Result, Arguments...>;
}

}  // namespace

#define KERNLAP_DEFINE(symbol, name, arity)       \
  KERNLAP_DEFINE_ENTRY_POINT(symbol, name, arity, \
                             or_absent(kernlap::attach::table_for_caller(__builtin_return_address(0)).name))

#ifdef KERNLAP_UNVERSIONED
#define KERNLAP_EXPORT(name, arity) KERNLAP_DEFINE(name, name, arity)
#else
#define KERNLAP_EXPORT(name, arity)                                                           \
  KERNLAP_DEFINE(interposed_##name, name, arity)                                              \
  asm(".irp version, 1.0, 1.1, 1.2, 2.0, 2.1, 2.2, 3.0\n.symver interposed_" #name ", " #name \
      "@OPENCL_\\version\n.endr");
#endif
// NOLINTNEXTLINE(readability-identifier-naming)
KERNLAP_CORE_ENTRY_POINTS(KERNLAP_EXPORT)
