#include "analyse/timeline/clock_fit.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace kernlap::timeline {
namespace {

constexpr Nanoseconds kHostStart = 5'000'000'000'000;

/// Commands a millisecond apart, with the host time at which each was truly queued.
struct Series {
  std::vector<ClockSample> samples;
  std::vector<Nanoseconds> truth;

  Series(std::size_t count, const std::function<Nanoseconds(Nanoseconds)>& device_clock, Nanoseconds queued_late = 0) {
    std::mt19937 random(static_cast<unsigned>(count));
    const auto up_to = [&](Nanoseconds most) { return std::uniform_int_distribution<Nanoseconds>(0, most)(random); };
    for (std::size_t i = 0; i < count; ++i) {
      const Nanoseconds begin = kHostStart + static_cast<Nanoseconds>(i) * 1'000'000;
      const Nanoseconds length = 2000 + up_to(8000);
      const Nanoseconds queued = begin + up_to(length) + up_to(queued_late);
      const Nanoseconds end = queued + 100'000;
      samples.push_back({begin, begin + length, end + up_to(50'000), device_clock(queued), device_clock(end)});
      truth.push_back(queued);
    }
  }

  /// Also checks that every stamp lands after its call began, and within the stated bound of the truth.
  ClockFit fit() const {
    ClockFit result = fit_clock(samples.size(), 1, [&](std::size_t i) { return samples[i]; });
    std::size_t index = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (index + 1 < result.segments.size() && result.segments[index + 1].first_sample == i) ++index;
      const ClockSegment& segment = result.segments.at(index);
      EXPECT_GE(segment.to_host(samples[i].queued), samples[i].call_begin) << i;
      EXPECT_LE(std::abs(segment.to_host(samples[i].queued) - truth[i]),
                segment.error_bound + std::llround(std::ceil(segment.slope)))
          << i;
    }
    return result;
  }
};

auto at_rate(double rate, Nanoseconds origin = 1'700'000'000'000'000'000) {
  return [=](Nanoseconds host) {
    return stamp_difference(origin, -std::llround(rate * static_cast<double>(host - kHostStart)));
  };
}

TEST(ClockFit, TheHostsOwnClockIsLeftAsItIs) {
  const ClockFit fit = Series(100, [](Nanoseconds host) { return host; }).fit();
  EXPECT_TRUE(fit.is_host_clock);
  EXPECT_EQ(fit.segments.at(0).to_host(kHostStart + 12345), kHostStart + 12345);
}

TEST(ClockFit, OneLineCoversDriftTightly) {
  for (const double rate : {1.0, 1.0001, 0.9999, 0.9995}) {
    const ClockFit fit = Series(20'000, at_rate(rate)).fit();
    ASSERT_EQ(fit.segments.size(), 1);
    EXPECT_LT(fit.segments[0].error_bound, 100);
    EXPECT_EQ(fit.rate, 1);
  }
}

TEST(ClockFit, OneCommandIsPlacedWithinItsCall) {
  EXPECT_LE(Series(1, at_rate(1)).fit().segments.at(0).error_bound, 5200);
}

TEST(ClockFit, StampsMayWrapAround) {
  EXPECT_EQ(Series(100, at_rate(1, std::numeric_limits<Nanoseconds>::max() - 50'000'000)).fit().segments.size(), 1);
}

TEST(ClockFit, AStepBeginsANewSegment) {
  for (const Nanoseconds step : {-3'000'000'000L, -200'000L, 40'000'000L}) {
    const ClockFit fit = Series(1000, [&](Nanoseconds host) {
                           return at_rate(1)(host) + (host >= kHostStart + 600'000'000 ? step : 0);
                         }).fit();
    ASSERT_EQ(fit.segments.size(), 2);
    EXPECT_EQ(fit.segments[1].first_sample, 600);
  }
}

TEST(ClockFit, AWrongUnitIsFoundAsARate) {
  for (const double rate : {1 / 42.0, 1 / 1000.0, 0.9, 12.0}) {
    const ClockFit fit = Series(50, at_rate(rate)).fit();
    EXPECT_EQ(fit.segments.size(), 1);
    EXPECT_NEAR(fit.rate / rate, 1, 0.001);
  }
}

TEST(ClockFit, ADriverThatStampsQueuedLateGetsAWiderBoundNotJumps) {
  const ClockFit fit = Series(1000, at_rate(1), 500'000).fit();
  EXPECT_EQ(fit.segments.size(), 1);
  EXPECT_EQ(fit.rate, 1);
}

TEST(ClockFit, ACommandLongerThanTheHostSawIsImpossibleAndSpoilsNoOther) {
  Series series(100, at_rate(1));
  series.samples[40].end += 5'000'000'000;
  const ClockFit fit = series.fit();
  EXPECT_EQ(fit.impossible, std::vector<std::size_t>{40});
  EXPECT_EQ(fit.segments.size(), 1);
}

TEST(ClockFit, TheBoundHoldsAtAnyTickWithNoJumpOrRate) {
  for (const Nanoseconds tick : {52, 1024, 10'000, 1'000'000, 7'777'777}) {
    for (const std::size_t count : {1, 2, 7, 2000}) {
      const Series series(count, [&](Nanoseconds host) { return at_rate(1.0002)(host) / tick * tick; });
      const ClockFit fit = fit_clock(count, tick, [&](std::size_t i) { return series.samples[i]; });
      ASSERT_EQ(fit.segments.size(), 1) << tick;
      EXPECT_EQ(fit.rate, 1);
      EXPECT_TRUE(fit.impossible.empty());
      const ClockSegment& line = fit.segments[0];
      EXPECT_LE(line.error_bound, 2 * tick + 20'000);
      for (std::size_t i = 0; i < count; ++i)
        ASSERT_LE(std::abs(line.to_host(series.samples[i].queued) - series.truth[i]), line.error_bound + 1) << tick;
    }
  }
}

TEST(ClockFit, AnEndThatWrapsAroundIsImpossible) {
  const std::vector<ClockSample> samples{{100, 110, 200, -1000, -950}, {300, 310, 400, -800, INT64_MAX - 900}};
  EXPECT_EQ(fit_clock(2, 1, [&](std::size_t index) { return samples[index]; }).impossible, std::vector<std::size_t>{1});
}

}  // namespace
}  // namespace kernlap::timeline
