#include "base/ticks.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace kernlap {
namespace {

TEST(Ticks, ALengthLiesBetweenTheHostClocksReadingsInsideAndOutsideIt) {
  const Nanoseconds outer_begin = host_now();
  const std::int64_t begin = ticks_now();
  const Nanoseconds inner_begin = host_now();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const Nanoseconds inner = host_now() - inner_begin;
  const std::int64_t ticks = ticks_now() - begin;
  const Nanoseconds outer = host_now() - outer_begin;
  EXPECT_GE(ticks_to_nanoseconds(ticks), inner - inner / 1000);
  EXPECT_LE(ticks_to_nanoseconds(ticks), outer + outer / 1000);
}

}  // namespace
}  // namespace kernlap
