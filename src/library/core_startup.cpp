// What happens when libkernlap_core.so is loaded. Unlike libkernlap.so, it leaves the process as it is.
#include "engine/network/executor.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/scope/scope_stack.hpp"

namespace kernlap {
namespace {

[[gnu::constructor]] void start() {
  kernlap_capture_start(&ScopeStack::current);
  network::networks_are_timed = true;
}

}  // namespace
}  // namespace kernlap
