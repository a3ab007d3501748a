#include "base/occupancy.hpp"

#include <gtest/gtest.h>

namespace kernlap {
namespace {

TEST(Occupancy, TheScarcestResourceLimitsIt) {
  const ComputeUnit hopper = nvidia_unit(90).value();
  const auto of = [&](KernelNeeds needs, std::uint64_t group) {
    const Occupancy result = occupancy(hopper, needs, group);
    return std::tuple(result.groups, result.share, std::string(result.limit));
  };
  EXPECT_EQ(of({.registers = 32}, 256), std::tuple(8, 1.0, ""));
  EXPECT_EQ(of({.registers = 33}, 256), std::tuple(6, 0.75, "registers"));
  EXPECT_EQ(of({.registers = 255}, 128), std::tuple(2, 0.125, "registers"));
  EXPECT_EQ(of({.local_bytes = 48 << 10, .registers = 32}, 64), std::tuple(4, 0.125, "local memory"));
  EXPECT_EQ(of({.registers = 16}, 1), std::tuple(32, 0.5, "the group's size"));
}

TEST(Occupancy, ADeviceThatIsNotListedIsNotGuessed) {
  EXPECT_FALSE(nvidia_unit(0));
  EXPECT_FALSE(nvidia_unit(150));
  EXPECT_FALSE(amd_unit("gfx1400", 32));
}

TEST(Occupancy, OnlyTheLastWaveOfAGroupHasIdleLanes) {
  const KernelNeeds needs{.group_multiple = 32};
  EXPECT_EQ(needs.idle_lanes(8), 0.75);
  EXPECT_EQ(needs.idle_lanes(48), 0.25);
  EXPECT_EQ(needs.idle_lanes(256), 0);
  EXPECT_EQ(KernelNeeds().idle_lanes(3), 0);
}

}  // namespace
}  // namespace kernlap
