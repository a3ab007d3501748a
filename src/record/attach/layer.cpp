// The way in through loaders that have cl_loader_layers. It is a library of its own so that these names stay out of
// the global scope, where they would capture other layers' calls to their own.
#include <algorithm>
#include <cstring>

#include "record/attach/loaded_object.hpp"
#include "record/capture/interface.hpp"

namespace {

// From cl_layer.h, whose older versions lack half of the interface.
constexpr cl_uint kLayerApiVersion = 0x4240;
constexpr cl_uint kLayerName = 0x4241;
constexpr cl_uint kVersion100 = 100;
constexpr cl_uint kEntries = sizeof(cl_icd_dispatch) / sizeof(void*);

cl_int initialise(const void* caller, cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                  const cl_icd_dispatch** table_out) {
  if (target == nullptr || entries_out == nullptr || table_out == nullptr) return CL_INVALID_VALUE;
  *entries_out = std::min(entries, kEntries);
  cl_icd_dispatch next{};
  std::memcpy(&next, target, *entries_out * sizeof(void*));
  const auto loader = kernlap::attach::LoadedObject::at(caller);
  loader.pin();
  const cl_icd_dispatch* hooks = kernlap_capture_attach_layer(&next, loader.path);
  *table_out = hooks == &next ? target : hooks;
  return CL_SUCCESS;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

cl_int clGetLayerInfo(cl_uint name, std::size_t size, void* value, std::size_t* size_out) {
  const auto answer = [&](const auto& data) {
    if (value != nullptr && size < sizeof data) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, &data, sizeof data);
    if (size_out != nullptr) *size_out = sizeof data;
    return CL_SUCCESS;
  };
  if (name == kLayerApiVersion) return answer(kVersion100);
  return name == kLayerName ? answer("kernlap " KERNLAP_VERSION) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                   const cl_icd_dispatch** table_out) {
  return initialise(__builtin_return_address(0), entries, target, entries_out, table_out);
}

cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                                 const cl_icd_dispatch** table_out, const cl_properties* /*properties*/) {
  return initialise(__builtin_return_address(0), entries, target, entries_out, table_out);
}

cl_int clDeinitLayer() {
  kernlap_capture_detach();
  return CL_SUCCESS;
}
}
#pragma GCC visibility pop
