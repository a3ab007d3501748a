#include "engine/network/target.hpp"

#include <fmt/format.h>

#include "base/query.hpp"
#include "base/text.hpp"
#include "runtime/cl/program_cache.hpp"

namespace kernlap::network {
namespace {

KernelForm form_of(const Device& device) {
  constexpr std::size_t kSmallestGroup = 64;
  const bool has_groups =
      query<std::size_t>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_WORK_GROUP_SIZE) >= kSmallestGroup;
  return device.info().is_gpu && has_groups ? KernelForm::gpu : KernelForm::cpu;
}

}  // namespace

Target::Target(Device target, std::optional<KernelForm> wanted_form)
    : device(std::move(target)),
      form(wanted_form.value_or(form_of(device))),
      limits{query<cl_ulong>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_MEM_ALLOC_SIZE),
             query<cl_ulong>(clGetDeviceInfo, device.get(), CL_DEVICE_GLOBAL_MEM_SIZE)},
      has_float64(query_text(clGetDeviceInfo, device.get(), CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") !=
                  std::string::npos) {}

Program Target::build(const std::string& source) {
  Program fresh = build_cached(device, source);
  const std::lock_guard lock(mutex_);
  return programs_.emplace(source, std::move(fresh)).first->second;
}

Program Target::built(const std::string& source) {
  const std::lock_guard lock(mutex_);
  const auto found = programs_.find(source);
  return found != programs_.end() ? found->second : Program();
}

Shape Target::first_given(const std::string& key, Shape sizes) {
  const std::lock_guard lock(mutex_);
  return first_given_.emplace(key, std::move(sizes)).first->second;
}

void Target::check_fits(std::size_t bytes) const {
  if (bytes <= limits.total) return;
  throw Error(fmt::format("the model is too large for the device: it needs at least {}, and the device has {}",
                          format_bytes(static_cast<double>(bytes)), format_bytes(static_cast<double>(limits.total))));
}

}  // namespace kernlap::network
