// A driver that exports none of OpenCL's functions, and gives them through one of its own, as libOpenCL-pixel.so does.
#include <string_view>

#include "objects.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void* loadOpenCLPointer(const char* wanted) {
#define KERNLAP_MATCH(name, arity) \
  if (std::string_view(wanted) == #name) return reinterpret_cast<void*>(kernlap::fake::dispatch_table().name);
  KERNLAP_CORE_ENTRY_POINTS(KERNLAP_MATCH)
  return nullptr;
}
