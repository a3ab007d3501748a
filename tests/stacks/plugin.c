// It is built twice, with two names for one function, to be loaded at the same addresses in turn.
#include <CL/cl.h>

__attribute__((noinline)) static int LAUNCH(cl_command_queue queue, cl_kernel kernel) {
  return clEnqueueTask(queue, kernel, 0, NULL, NULL) != CL_SUCCESS;
}

__attribute__((visibility("default"))) int run_plugin(cl_command_queue queue, cl_kernel kernel) {
  return LAUNCH(queue, kernel);
}
