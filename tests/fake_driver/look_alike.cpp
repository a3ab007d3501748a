// A library that has two of a driver's names, and is none.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int clGetPlatformIDs() { return 7; }
extern "C" int clEnqueueNDRangeKernel() { return 8; }
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
