#include "analyse/compare/diff.hpp"

#include <gmock/gmock.h>

#include "analyse/account/scripted_run.hpp"

namespace kernlap::analysis {
namespace {

constexpr timeline::Index kOnGpu = 0;
constexpr timeline::Index kOnCpu = 2;

struct Program {
  double factor = 1;
  timeline::Index queue = kOnGpu;
  int iterations = 40;
  std::uint64_t local_size = 1;
  Nanoseconds pause = 0;
  std::function<double(int)> noise = [](int) { return 1.0; };
  std::string other = "other";

  RunSummary summary(Subject subject = Subject::kernel) const {
    const auto iterate = [&](ScriptedRun& run, int iteration) {
      run.in_scope("layer", [&] {
        run.launch("changed", static_cast<Nanoseconds>(kMs * factor * noise(iteration)),
                   {.queue = queue, .local_size = local_size});
        run.launch(other, kMs, {.queue = queue});
      });
      run.finish(queue);
      run.now += pause;
    };
    return summarise_run(scripted(iterations, iterate), subject);
  }
};

Comparison between(const Program& before, const Program& after, Subject subject = Subject::kernel) {
  return compare(std::array{before.summary(subject)}, std::array{after.summary(subject)});
}

std::string verdict(const Comparison& comparison, const std::string& name = "changed") {
  return std::get<std::string>(cell_of(comparison.table, name, "verdict"));
}

double figure(const Comparison& comparison, std::string_view key, const std::string& name = "changed") {
  return number_in(cell_of(comparison.table, name, key)).value_or(-1);
}

TEST(Diff, TenPercentShowsOnAGpuAndTwiceOnACpu) {
  const Comparison slower = between({}, {.factor = 1.1});
  EXPECT_THAT(texts_of(slower.table, "verdict"), testing::ElementsAre("slower", "same"));
  EXPECT_NEAR(figure(slower, "ratio"), 1.1, 1e-5);
  EXPECT_NEAR(figure(slower, "ratio_low"), 1.1 / 1.03, 1e-3);
  EXPECT_EQ(verdict(between({}, {.factor = 0.9})), "faster");
  EXPECT_EQ(verdict(between({.queue = kOnCpu}, {.factor = 2, .queue = kOnCpu})), "slower");
}

TEST(Diff, ThirtyPercentOnABusyMachineIsNoRegressionHoweverManyTheLaunches) {
  EXPECT_EQ(
      verdict(between({.queue = kOnCpu, .iterations = 2000}, {.factor = 1.3, .queue = kOnCpu, .iterations = 2000})),
      "unclear");
}

TEST(Diff, DriftWithinARunWidensTheIntervalAndOutliersDoNot) {
  EXPECT_EQ(verdict(between({}, {.noise = [](int iteration) { return 0.8 + 0.015 * iteration; }})), "unclear");
  EXPECT_EQ(verdict(between({}, {.noise = [](int iteration) { return iteration % 10 == 0 ? 50 : 1; }})), "same");
}

TEST(Diff, RepeatedRunsReplaceTheNoiseFloor) {
  const auto runs = [](timeline::Index queue, const std::vector<double>& factors) {
    std::vector<RunSummary> summaries;
    summaries.reserve(factors.size());
    for (const double factor : factors) summaries.push_back(Program{factor, queue}.summary());
    return summaries;
  };
  EXPECT_EQ(verdict(compare(runs(kOnCpu, {1, 1.01, 0.99}), runs(kOnCpu, {1.1, 1.11, 1.09}))), "slower");
  EXPECT_EQ(verdict(compare(runs(kOnGpu, {1, 1.3, 0.8}), runs(kOnGpu, {1.2, 1.5, 0.9}))), "unclear");
}

TEST(Diff, KernelsArePairedAcrossSizesAndPausesAndWhatDiffersIsSaid) {
  const Comparison comparison = between({}, {.iterations = 10, .local_size = 8, .pause = 20 * kMs, .other = "new"});
  EXPECT_EQ(verdict(comparison), "same");
  EXPECT_EQ(cell_of(comparison.table, "changed", "note"), Cell("sizes differ: 64 / 1 before, 64 / 8 after"));
  EXPECT_EQ(verdict(comparison, "new"), "added");
  EXPECT_EQ(verdict(comparison, "other"), "removed");
  EXPECT_EQ(cell_of(comparison.table, "new", "ratio"), Cell());
  EXPECT_THAT(comparison.warnings,
              testing::ElementsAre(testing::HasSubstr("pauses between iterations differ: 3.00us before, 20.0ms after"),
                                   testing::HasSubstr("launch sizes"), testing::HasSubstr("counts differ")));
}

TEST(Diff, ALayerIsComparedWholeWhateverItsKernelsAreCalled) {
  const Comparison comparison = between({}, {.factor = 2, .iterations = 9, .other = "new"}, Subject::layer);
  EXPECT_EQ(figure(comparison, "before_ns", "layer"), 2e6);
  EXPECT_NEAR(figure(comparison, "ratio", "layer"), 1.5, 1e-6);
}

TEST(Diff, ALongerPauseShowsInTheIterationAndInNoKernel) {
  const Comparison comparison = between({}, {.pause = 20 * kMs});
  EXPECT_EQ(verdict(comparison), "same");
  EXPECT_EQ(comparison.iteration.rows.at(0)[comparison.iteration.column("verdict")], Cell("slower"));
}

}  // namespace
}  // namespace kernlap::analysis
