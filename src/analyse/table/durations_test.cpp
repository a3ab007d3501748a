#include "analyse/table/durations.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace kernlap::analysis {
namespace {

TEST(Durations, QuantilesOfAStreamAreWithinTheStatedErrorAndTheRestIsExact) {
  for (int power = 1; power <= 40; ++power) {
    std::mt19937 random(power);
    Durations exact;
    Durations streamed;
    for (int count = 0; count < 3001; ++count) {
      const Nanoseconds time = std::llround(std::exp2(std::uniform_real_distribution<>(0, power)(random))) - 1;
      exact.add(time);
      streamed.add(time, true);
    }
    EXPECT_TRUE(streamed.in_order().empty());
    EXPECT_EQ(std::tuple(streamed.count(), streamed.total(), streamed.shortest(), streamed.longest()),
              std::tuple(exact.count(), exact.total(), exact.shortest(), exact.longest()));
    EXPECT_LE(std::abs(streamed.median() - exact.median()), exact.median() / 100) << power;
    EXPECT_LE(std::abs(streamed.percentile_99() - exact.percentile_99()), exact.percentile_99() / 100) << power;
  }
}

}  // namespace
}  // namespace kernlap::analysis
