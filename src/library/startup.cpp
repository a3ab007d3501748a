// What happens when libkernlap.so is loaded.
#include <cstdlib>
#include <string>

#include "engine/network/executor.hpp"
#include "record/attach/bindings.hpp"
#include "record/attach/loaded_object.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/scope/scope_stack.hpp"

namespace kernlap {
namespace {

/// Our exports see the program's calls only if we come before the loader, which we do not when the program links an
/// engine that links us. Then a loader with layers still lets us in, provided that it has not started yet.
void ask_to_be_a_layer() {
  const auto first = attach::LoadedObject::at(dlvsym(RTLD_DEFAULT, "clGetPlatformIDs", "OPENCL_1.0"));
  if (!attach::is_loader(first.path)) return;
  const std::string recorder = attach::LoadedObject::at(reinterpret_cast<void*>(&kernlap_capture_start)).path;
  const char* others = secure_getenv("OPENCL_LAYERS");
  std::string layers = others != nullptr && *others != '\0' ? std::string(others) + ':' : "";
  if (layers.find("libkernlap_layer.so") != std::string::npos) return;
  layers += recorder.substr(0, recorder.rfind('/') + 1) + "libkernlap_layer.so";
  setenv("OPENCL_LAYERS", layers.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): see docs/limits.md.
}

[[gnu::constructor]] void start() {
  kernlap_capture_start(&ScopeStack::current);
  ask_to_be_a_layer();
  network::networks_are_timed = true;
}

}  // namespace
}  // namespace kernlap
