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
  std::function<std::uint32_t(int)> arguments = [](int) { return 1; };

  RunSummary summary(Subject subject = Subject::kernel) const {
    const auto iterate = [&](ScriptedRun& run, int iteration) {
      run.in_scope("layer", [&] {
        run.launch("changed", static_cast<Nanoseconds>(kMs * factor * noise(iteration)),
                   {.queue = queue, .local_size = local_size, .arguments = arguments(iteration)});
        run.launch(other, kMs, {.queue = queue});
      });
      run.finish(queue);
      run.now += pause;
    };
    const timeline::Timeline timeline = scripted(iterations, iterate);
    return summarise_run(timeline, subject);
  }
};

Comparison between(const Program& before, const Program& after, Subject subject = Subject::kernel,
                   std::optional<Per> per = {}) {
  return compare(std::array{before.summary(subject)}, std::array{after.summary(subject)}, per);
}

std::string verdict(const Comparison& comparison, const std::string& name = "changed") {
  return std::get<std::string>(cell_of(comparison.table, name, "verdict"));
}

double figure(const Comparison& comparison, std::string_view key, const std::string& name = "changed") {
  return number_in(cell_of(comparison.table, name, key)).value_or(-1);
}

std::string total_verdict(const Comparison& comparison, const std::string& name = "total") {
  return std::get<std::string>(cell_of(comparison.totals, name, "verdict"));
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

TEST(Diff, DriftWithinARunWidensTheInterval) {
  EXPECT_EQ(verdict(between({}, {.noise = [](int iteration) { return 0.8 + 0.015 * iteration; }})), "unclear");
}

TEST(Diff, RareHeavyLaunchesCountAndAHiccupDoesNot) {
  for (const timeline::Index queue : {kOnGpu, kOnCpu}) {
    const auto with = [&](const std::function<double(int)>& noise, bool other_arguments = false) {
      const auto arguments = [&](int iteration) { return other_arguments && noise(iteration) > 1 ? 2 : 1; };
      return between({.queue = queue, .iterations = 10},
                     {.queue = queue, .iterations = 10, .noise = noise, .arguments = arguments});
    };
    EXPECT_EQ(verdict(with([](int iteration) { return iteration % 3 == 2 ? 5 : 1; })), "slower");
    EXPECT_EQ(verdict(with([](int iteration) { return iteration == 7 ? 200 : 1; })), "slower");
    EXPECT_EQ(verdict(with([](int iteration) { return iteration == 7 ? 15 : 1; }, true)), "slower");
    EXPECT_EQ(figure(with([](int iteration) { return iteration == 7 ? 5 : 1; }), "ratio"), 1);
  }
  const auto every_fourth = [](double heavy) {
    return Program{.queue = kOnCpu, .noise = [=](int i) { return i % 4 == 3 ? heavy : 0.1; }};
  };
  const Comparison heavier = between(every_fourth(2), every_fourth(20));
  EXPECT_EQ(verdict(heavier), "slower");
  EXPECT_EQ(total_verdict(heavier), "slower");
}

TEST(Diff, MoreAndCheaperLaunchesWithOtherArgumentsAreNeverFaster) {
  const Program small_batches{.factor = 0.05, .iterations = 1000, .arguments = [](int) { return 2; }};
  const Comparison comparison = between({}, small_batches);
  EXPECT_EQ(verdict(comparison), "unclear");
  EXPECT_THAT(texts_of(comparison.totals, "verdict"), testing::Each("unclear"));
  EXPECT_THAT(comparison.regrouped, testing::ElementsAre("changed"));
  EXPECT_EQ(verdict(between(small_batches, {})), "unclear");

  const Comparison per_run = between({}, small_batches, Subject::kernel, Per::run);
  EXPECT_NEAR(figure(per_run, "ratio"), 1.25, 1e-6);
  EXPECT_THAT(per_run.regrouped, testing::IsEmpty());
  EXPECT_EQ(verdict(between({}, small_batches, Subject::kernel, Per::iteration)), "faster");
}

TEST(Diff, ALongerRunOfTheSameLaunchesIsJudgedByOneIteration) {
  const auto counter = [](int iteration) { return iteration + 1; };
  const Comparison longer = between({.arguments = counter}, {.iterations = 400, .arguments = counter});
  EXPECT_EQ(std::tuple(verdict(longer), total_verdict(longer), longer.total_unit),
            std::tuple("same", "same", "iteration"));
  EXPECT_EQ(verdict(between({.arguments = counter}, {.factor = 0.5, .iterations = 400, .arguments = counter})),
            "faster");
}

TEST(Diff, RenamedKernelsHaveATotalAndRowsGoByTheTimeThatTheyMoved) {
  const Comparison comparison = between({.factor = 0.1}, {.factor = 0.5, .other = "fused"});
  EXPECT_EQ(total_verdict(comparison), "slower");
  EXPECT_THAT(texts_of(comparison.table, "name"), testing::ElementsAre("fused", "other", "changed"));
  EXPECT_EQ(figure(comparison, "after_total_ns"), 20e6);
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
  EXPECT_EQ(total_verdict(comparison, "iteration"), "slower");
  EXPECT_EQ(total_verdict(comparison), "slower");
  EXPECT_EQ(total_verdict(comparison, "device"), "same");
}

}  // namespace
}  // namespace kernlap::analysis
