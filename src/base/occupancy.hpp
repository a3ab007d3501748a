// How many work-groups of a kernel a GPU's compute unit holds at once.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kernlap {

/// 0 stands for none, or for no answer.
struct KernelNeeds {
  std::uint64_t local_bytes = 0;    ///< For each work-group.
  std::uint64_t private_bytes = 0;  ///< For each work-item.
  std::uint64_t largest_group = 0;
  std::uint64_t group_multiple = 0;
  std::uint64_t spill_bytes = 0;
  std::uint64_t registers = 0;

  auto operator<=>(const KernelNeeds&) const = default;

  /// Whether more is kept outside registers than the few words that sin and cos take for huge arguments.
  bool spills() const { return spill_bytes > 0 || private_bytes > 64; }
  /// The share of a wave's lanes that groups of this size leave unused.
  double idle_lanes(std::uint64_t group_size) const;
};

struct ComputeUnit {
  std::uint64_t wave = 0;  ///< Work-items that run as one.
  std::uint64_t waves = 0;
  std::uint64_t groups = 0;
  std::uint64_t local_bytes = 0;
  std::uint64_t reserved_local_bytes = 0;  ///< For each group.
  std::uint64_t registers = 0;             ///< For each lane, in each of its SIMDs.
  std::uint64_t register_step = 0;
  std::uint64_t simds = 4;
};

/// From the makers' programming guides. Empty for a device that is not listed.
std::optional<ComputeUnit> nvidia_unit(std::uint64_t compute_capability);
/// `target` is such as "gfx90a".
std::optional<ComputeUnit> amd_unit(std::string_view target, std::uint64_t wave);

struct Occupancy {
  std::uint64_t groups = 0;
  double share = 0;        ///< Of the waves that the unit could hold.
  std::string_view limit;  ///< "registers", "local memory" or "the group's size"; empty if the unit is full.
};

Occupancy occupancy(const ComputeUnit& unit, const KernelNeeds& needs, std::uint64_t group_size);

}  // namespace kernlap
