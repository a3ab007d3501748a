// The tests find each line by the comment at its end.
#include <CL/cl.h>

static cl_command_queue queue;

static cl_kernel make_kernel(cl_program program, const char* name, cl_ulong duration) {
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  clSetKernelArg(kernel, 0, sizeof duration, &duration);
  return kernel;
}

__attribute__((noinline)) static int launch(cl_kernel kernel) {
  return clEnqueueTask(queue, kernel, 0, NULL, NULL) != CL_SUCCESS;  // at: helper
}

int main(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  const char* source = "kernel void blur(ulong duration) {} kernel void sum(ulong duration) {}";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);  // at: build
  cl_kernel blur = make_kernel(program, "blur", 3000000);
  cl_kernel sum = make_kernel(program, "sum", 1000);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);  // at: allocate
  char result[64];
  int failures = 0;
  for (int step = 0; step < 10; ++step) {
    failures += launch(blur);                                                              // at: blur
    failures += launch(sum);                                                               // at: sum
    clFinish(queue);                                                                       // at: finish
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL);  // at: read
  }
  return failures;
}
