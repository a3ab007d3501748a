#include "base/occupancy.hpp"

#include <algorithm>
#include <array>

namespace kernlap {
namespace {

constexpr std::uint64_t kKibibyte = 1024;

std::uint64_t steps_in(std::uint64_t amount, std::uint64_t step) {
  return amount / step + (amount % step != 0 ? 1 : 0);
}

}  // namespace

double KernelNeeds::idle_lanes(std::uint64_t group_size) const {
  if (group_multiple == 0 || group_size == 0) return 0;
  return 1 - static_cast<double>(group_size) /
                 (static_cast<double>(steps_in(group_size, group_multiple)) * static_cast<double>(group_multiple));
}

std::optional<ComputeUnit> nvidia_unit(std::uint64_t compute_capability) {
  struct Row {
    std::uint64_t capability, waves, groups, local_kibibytes;
  };
  constexpr std::array<Row, 13> kRows{{{50, 64, 32, 64},
                                       {52, 64, 32, 96},
                                       {60, 64, 32, 64},
                                       {61, 64, 32, 96},
                                       {70, 64, 32, 96},
                                       {75, 32, 16, 64},
                                       {80, 64, 32, 164},
                                       {86, 48, 16, 100},
                                       {87, 48, 16, 164},
                                       {89, 48, 24, 100},
                                       {90, 64, 32, 228},
                                       {100, 64, 32, 228},
                                       {120, 48, 24, 100}}};
  const auto* row = std::ranges::find(kRows, compute_capability, &Row::capability);
  if (row == kRows.end()) return {};
  return ComputeUnit{.wave = 32,
                     .waves = row->waves,
                     .groups = row->groups,
                     .local_bytes = row->local_kibibytes * kKibibyte,
                     .reserved_local_bytes = compute_capability >= 80 ? kKibibyte : 0,
                     .registers = 512,
                     .register_step = 8};
}

std::optional<ComputeUnit> amd_unit(std::string_view target, std::uint64_t wave) {
  if (target == "gfx90a" || target.starts_with("gfx94")) return ComputeUnit{64, 32, 32, 64 * kKibibyte, 0, 512, 8};
  if (target.starts_with("gfx8") || target.starts_with("gfx90"))
    return ComputeUnit{64, 40, 40, 64 * kKibibyte, 0, 256, 4};
  // Its unit is a work-group processor.
  if (target.starts_with("gfx103") && wave == 32) return ComputeUnit{32, 64, 32, 128 * kKibibyte, 0, 1024, 16};
  return {};
}

Occupancy occupancy(const ComputeUnit& unit, const KernelNeeds& needs, std::uint64_t group_size) {
  const std::uint64_t waves = steps_in(std::max<std::uint64_t>(group_size, 1), unit.wave);
  Occupancy result{.groups = std::min(unit.groups, unit.waves / waves), .limit = "the group's size"};
  const auto limit_to = [&](std::uint64_t groups, std::string_view cause) {
    if (groups < result.groups) result = {.groups = groups, .limit = cause};
  };
  if (needs.local_bytes > 0)
    limit_to(unit.local_bytes / (std::min(needs.local_bytes, unit.local_bytes) + unit.reserved_local_bytes),
             "local memory");
  if (needs.registers > 0) {
    const std::uint64_t waves_in_simd =
        unit.registers / unit.register_step / steps_in(needs.registers, unit.register_step);
    limit_to(waves_in_simd * unit.simds / waves, "registers");
  }
  result.share = static_cast<double>(result.groups * waves) / static_cast<double>(unit.waves);
  if (result.groups * waves == unit.waves) result.limit = {};
  return result;
}

}  // namespace kernlap
