// A libOpenCL.so.1 without layers, like the CUDA toolkit's. Its one driver is the fake one, which is built in.
#include "record/attach/define_entry_point.hpp"

#include "objects.hpp"

#define KERNLAP_FORWARD(name, arity) KERNLAP_DEFINE_ENTRY_POINT(name, name, arity, kernlap::fake::dispatch_table().name)
KERNLAP_CORE_ENTRY_POINTS(KERNLAP_FORWARD)
