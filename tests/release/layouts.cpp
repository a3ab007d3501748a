// What programs built for soname 1 have compiled in, and abidiff does not compare.
#include <kernlap/kernlap.h>

#include <kernlap/kernlap.hpp>

#if KERNLAP_VERSION_MAJOR == 1
static_assert(KERNLAP_OK == 0 && KERNLAP_PENDING == 1 && KERNLAP_FAILED == 2 && KERNLAP_UNAVAILABLE == 3 &&
              KERNLAP_ERROR == -1);
static_assert(KERNLAP_INTERVAL_SUBMISSION == 0 && KERNLAP_INTERVAL_STARTING == 1 && KERNLAP_INTERVAL_EXECUTING == 2 &&
              KERNLAP_INTERVAL_DURATION == 3);
static_assert(sizeof(kernlap::Implementation) == 4 * sizeof(std::function<void()>) + sizeof(void*));
#endif
