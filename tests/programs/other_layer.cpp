// Someone else's layer. It prints a line for each kernel launch, and so gives an independent count.
#include <cstdio>
#include <cstring>

#include "record/capture/entry_points.hpp"

namespace {
const cl_icd_dispatch* next = nullptr;
cl_icd_dispatch ours{};

template <auto Member, class... Arguments>
cl_int count(Arguments... arguments) {
  const cl_int status = (next->*Member)(arguments...);
  if (status == CL_SUCCESS) std::fputs("other layer saw a launch\n", stderr);
  return status;
}
}  // namespace

#pragma GCC visibility push(default)
extern "C" cl_int clGetLayerInfo(cl_uint /*name*/, std::size_t /*size*/, void* value, std::size_t* /*size_out*/) {
  const cl_uint version = 100;
  std::memcpy(value, &version, sizeof version);
  return CL_SUCCESS;
}

extern "C" cl_int clInitLayer(cl_uint /*entries*/, const cl_icd_dispatch* target, cl_uint* entries_out,
                              const cl_icd_dispatch** table_out) {
  next = target;
  ours.clEnqueueNDRangeKernel = count<&cl_icd_dispatch::clEnqueueNDRangeKernel>;
  ours.clEnqueueTask = count<&cl_icd_dispatch::clEnqueueTask>;
  *entries_out = sizeof ours / sizeof(void*);
  *table_out = &ours;
  return CL_SUCCESS;
}
#pragma GCC visibility pop
