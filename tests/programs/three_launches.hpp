#pragma once

#include <cstdio>

#include "record/capture/entry_points.hpp"

/// Prints the number of platforms, and launches "work" three times on the first.
inline void three_launches(const cl_icd_dispatch& cl) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_uint platforms = 0;
  cl.clGetPlatformIDs(1, &platform, &platforms);
  std::printf("platforms: %u\n", platforms);
  if (platforms == 0) return;
  cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, nullptr);
  const char* source = "kernel void work() {}";
  cl_program program = cl.clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  cl.clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = cl.clCreateKernel(program, "work", nullptr);
  for (int i = 0; i < 3; ++i) cl.clEnqueueTask(queue, kernel, 0, nullptr, nullptr);
  cl.clFinish(queue);
}
