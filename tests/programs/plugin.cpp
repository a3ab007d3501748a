// A library that is linked with a loader, as a Python extension is. It takes the functions' addresses, as opencl.hpp
// does.
#include "three_launches.hpp"

extern "C" [[gnu::visibility("default")]] void run_plugin() {
  cl_icd_dispatch table{};
#define KERNLAP_TAKE(name, arity) table.name = &(name);
  KERNLAP_CORE_ENTRY_POINTS(KERNLAP_TAKE)
  three_launches(table);
}
