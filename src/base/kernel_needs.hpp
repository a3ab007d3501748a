// What a driver says of a kernel and of its device.
#pragma once

#include <CL/cl_ext.h>

#include "base/occupancy.hpp"
#include "base/query.hpp"

namespace kernlap {

/// `getter` is clGetKernelWorkGroupInfo. Only a driver with Intel's extensions is asked their questions.
template <class Getter>
KernelNeeds query_needs(Getter getter, cl_kernel kernel, cl_device_id device, std::string_view extensions) {
  constexpr cl_kernel_work_group_info kRegisterCountIntel = 0x425b;
  const auto ask = [&](cl_kernel same, auto... rest) { return getter(same, device, rest...); };
  const bool is_intel = extensions.find("cl_intel_required_subgroup_size") != std::string_view::npos;
  return {.local_bytes = query<cl_ulong>(ask, kernel, CL_KERNEL_LOCAL_MEM_SIZE),
          .private_bytes = query<cl_ulong>(ask, kernel, CL_KERNEL_PRIVATE_MEM_SIZE),
          .largest_group = query<std::size_t>(ask, kernel, CL_KERNEL_WORK_GROUP_SIZE),
          .group_multiple = query<std::size_t>(ask, kernel, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
          .spill_bytes = is_intel ? query<cl_ulong>(ask, kernel, CL_KERNEL_SPILL_MEM_SIZE_INTEL) : 0,
          .registers = is_intel ? query<cl_uint>(ask, kernel, kRegisterCountIntel) : 0};
}

/// 90 for NVIDIA's version 9.0, and 0 for other makers. `getter` is clGetDeviceInfo.
template <class Getter>
std::uint64_t query_compute_capability(Getter getter, cl_device_id device) {
  if (query_text(getter, device, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") == std::string::npos)
    return 0;
  return 10 * query<cl_uint>(getter, device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
         query<cl_uint>(getter, device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
}

}  // namespace kernlap
