#include "engine/network/target.hpp"

#include <fmt/format.h>

#include "base/query.hpp"
#include "base/text.hpp"
#include "engine/network/unit_check.hpp"
#include "engine/units/instructions.hpp"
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

Target::Target(Device target, std::optional<KernelForm> wanted_form, std::optional<ops::MatrixUnits> units)
    : device(std::move(target)),
      form(wanted_form.value_or(form_of(device))),
      limits{query<cl_ulong>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_MEM_ALLOC_SIZE),
             query<cl_ulong>(clGetDeviceInfo, device.get(), CL_DEVICE_GLOBAL_MEM_SIZE)},
      has_float64(query_text(clGetDeviceInfo, device.get(), CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") !=
                  std::string::npos),
      compute_units(query<cl_uint>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_COMPUTE_UNITS)) {
  for (std::size_t work = 0; units && work < units_.size(); ++work)
    units_.at(work) = ops::units_for(static_cast<ops::UnitWork>(work), *units);
}

Program Target::build(const std::string& source) {
  Program fresh = build_cached(device, source, ops::build_program);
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

ops::MatrixUnits Target::matrix_units(ops::UnitWork work) {
  const std::lock_guard lock(units_mutex_);
  std::optional<ops::MatrixUnits>& units = units_.at(static_cast<std::size_t>(work));
  if (units) return *units;
  units = ops::offered_units(device, work);
  if (const std::string fault = units != ops::MatrixUnits::none ? check_units(device, *units, work) : "";
      !fault.empty()) {
    warnings_.push_back(work == ops::UnitWork::chains
                            ? "Chains of kernels failed their check, so each kernel is a launch of its own: " + fault
                            : fmt::format("The matrix units ({}) failed their check, so slower kernels run {}: {}",
                                          ops::units_name(*units, work),
                                          work == ops::UnitWork::attention ? "attention" : "products", fault));
    units = ops::MatrixUnits::none;
  }
  return *units;
}

std::vector<std::string> Target::warnings() {
  const std::lock_guard lock(units_mutex_);
  return warnings_;
}

void Target::check_fits(std::size_t bytes) const {
  if (bytes <= limits.total) return;
  throw Error(fmt::format("the model is too large for the device: it needs at least {}, and the device has {}",
                          format_bytes(static_cast<double>(bytes)), format_bytes(static_cast<double>(limits.total))));
}

}  // namespace kernlap::network
