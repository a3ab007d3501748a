// A library that keeps OpenCL's functions in exported variables of the same names.
#include <dlfcn.h>

#include <cstdio>

#pragma GCC visibility push(default)
extern "C" {
int (*clGetPlatformIDs)(unsigned, void*, unsigned*) = nullptr;

void run_plugin() {
  clGetPlatformIDs =
      reinterpret_cast<decltype(clGetPlatformIDs)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clGetPlatformIDs"));
  unsigned count = 0;
  clGetPlatformIDs(0, nullptr, &count);
  std::printf("platforms: %u\n", count);
}
}
#pragma GCC visibility pop
