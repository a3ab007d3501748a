#include "kernlap/handle.hpp"

#include "base/status.hpp"

namespace kernlap::detail {
namespace {

template <class Raw>
void count(Raw raw, bool add, cl_int (*retain)(Raw), cl_int (*release)(Raw)) {
  if (add) return check_status(retain(raw), "retain an OpenCL object");
  release(raw);
}

}  // namespace

void count_reference(cl_device_id raw, bool add) { count(raw, add, clRetainDevice, clReleaseDevice); }
void count_reference(cl_context raw, bool add) { count(raw, add, clRetainContext, clReleaseContext); }
void count_reference(cl_command_queue raw, bool add) { count(raw, add, clRetainCommandQueue, clReleaseCommandQueue); }
void count_reference(cl_mem raw, bool add) { count(raw, add, clRetainMemObject, clReleaseMemObject); }
void count_reference(cl_program raw, bool add) { count(raw, add, clRetainProgram, clReleaseProgram); }
void count_reference(cl_kernel raw, bool add) { count(raw, add, clRetainKernel, clReleaseKernel); }
void count_reference(cl_event raw, bool add) { count(raw, add, clRetainEvent, clReleaseEvent); }

}  // namespace kernlap::detail
