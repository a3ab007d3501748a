// All that a loader needs from a driver's library: it asks this function for the rest.
#define CL_API_ENTRY __attribute__((visibility("default")))

#include "objects.hpp"

extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  return kernlap::fake::dispatch_table().clGetExtensionFunctionAddress(name);
}
