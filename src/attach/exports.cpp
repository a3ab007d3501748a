// Defines every core OpenCL function, for code that is linked with a loader. No symbol has a version, so each one
// satisfies a reference to any.
#include "attach/define_entry_point.hpp"

#include "attach/bindings.hpp"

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

#define KERNLAP_EXPORT(name, arity)       \
  KERNLAP_DEFINE_ENTRY_POINT(name, arity, \
                             or_absent(kernlap::attach::table_for_caller(__builtin_return_address(0)).name))
KERNLAP_CORE_ENTRY_POINTS(KERNLAP_EXPORT)
