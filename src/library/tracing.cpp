#include "kernlap/tracing.hpp"

#include "kernlap/kernlap.h"
#include "record/capture/library_interface.hpp"

namespace kernlap {

void start_tracing() noexcept { kernlap_capture_trace(true); }

void stop_tracing() noexcept { kernlap_capture_trace(false); }

bool is_tracing() noexcept { return kernlap_capture_is_tracing(); }

}  // namespace kernlap

void kernlap_start_tracing() { kernlap::start_tracing(); }

void kernlap_stop_tracing() { kernlap::stop_tracing(); }

int kernlap_is_tracing() { return kernlap::is_tracing() ? 1 : 0; }
