// A program that is linked with a loader of OpenCL 3.1.
#include <cstddef>
#include <iostream>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int clGetKernelSuggestedLocalWorkSize(void*, void*, unsigned, const std::size_t*, const std::size_t*,
                                                 std::size_t*);

int main() {
  for (const std::size_t global : {64, 128}) {
    std::size_t local = 0;
    clGetKernelSuggestedLocalWorkSize(nullptr, nullptr, 1, nullptr, &global, &local);
    std::cout << local << '\n';
  }
}
