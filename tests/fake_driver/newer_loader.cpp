// With plain_loader.cpp, a loader that has OpenCL 3.1's function, under the version that Khronos's loader gives it.
#include <cstddef>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int clGetKernelSuggestedLocalWorkSize(void* /*queue*/, void* /*kernel*/,
                                                                                unsigned /*axes*/,
                                                                                const std::size_t* /*offset*/,
                                                                                const std::size_t* global,
                                                                                std::size_t* local) {
  *local = *global / 4;
  return 0;
}
