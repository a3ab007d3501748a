// A launch costs the host more than a small kernel costs a GPU. On NVIDIA's, whose binaries are PTX text, several
// kernels can be linked into one that runs them in turn: see chain.cl.
#pragma once

#include <array>

#include "kernlap/device.hpp"

namespace kernlap::ops {

/// One launch in a chain, as chain.cl reads it.
struct Link {
  /// No link's group may be larger, nor may it have more arguments.
  static constexpr std::size_t kGroupSize = 128;
  /// Only so many of the first arguments can be fetched ahead.
  static constexpr std::size_t kMostAhead = 6;

  std::uint32_t kernel_number = 0;
  std::uint32_t group_size = 0;
  std::uint32_t first_ticket = 0;
  std::uint32_t groups = 0;
  std::uint32_t groups_before = 0;
  struct Given {
    std::uint64_t value = 0;
    std::uint32_t is_slot = 0;
    std::uint32_t ahead_bytes = 0;
  };
  std::array<Given, kGroupSize> arguments = {};
};

/// The kernel `chain` takes the run's number as an int, buffers up to this many slots, and then its three tables.
inline constexpr std::uint32_t kChainSlots = 128;
inline constexpr std::size_t kChainCounterBytes = 128;

/// The source of that kernel, with a gap for the others.
std::string chain_source();

/// Whether a binary is one kernel of PTX that needs nothing outside itself, and leaves room for a second work-group.
bool can_be_linked(const std::string& binary);
/// From the binary of chain_source and those of the kernels, by their numbers.
std::string link_chain(std::string chain, const std::vector<std::string>& kernels);

}  // namespace kernlap::ops
