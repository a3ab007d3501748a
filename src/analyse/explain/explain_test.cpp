#include "analyse/explain/checked_test.hpp"

namespace kernlap::analysis {
namespace {

TEST(Explain, AHealthyLoopHasNoFindingsWhateverItsStartCosts) {
  const Explanation explanation = checked(scripted(10, [](ScriptedRun& run, int iteration) {
    if (iteration == 0) {
      run.write(1 << 20, kMs);
      run.build(1, 500 * kMs);
      run.allocate(kMs);
      run.now += 200 * kMs;
    }
    for (const char* name : {"a", "b", "c"}) run.launch(name, 2 * kMs);
    run.read(4000, 20 * kUs);
  }));
  EXPECT_THAT(texts_of(explanation.findings, "kind"), ElementsAre("slow_builds", "host_bound"));
  EXPECT_THAT(texts_of(explanation.findings, "phase"), ElementsAre("warm-up", "warm-up"));
  EXPECT_THAT(explanation.warnings, IsEmpty());
}

TEST(Explain, TimesThatCannotBeAddedUpAreRefused) {
  ScriptedRun run;
  run.launch("work", kMs);
  for (int thread = 0; thread < 8; ++thread) run.process.spans.push_back({0, Nanoseconds{1} << 60});
  run.process.labels.emplace_back();
  timeline::Timeline timeline;
  timeline.processes.push_back(std::move(run.process));
  EXPECT_THAT([&] { explain(timeline); }, testing::ThrowsMessage<std::exception>(HasSubstr("over 30 years")));
}

TEST(Explain, OneGapIsSplitAmongItsCauses) {
  ScriptedRun run;
  run.launch("first", kMs);
  run.finish();
  run.now += 5 * kMs;
  run.build(1, 7 * kMs);
  run.launch("second", kMs, {.gate = run.user_event(11 * kMs)});
  const Explanation explanation = checked(run.done());
  EXPECT_EQ(explanation.busy, 2 * kMs);
  EXPECT_EQ(idle(explanation, "host"), 5 * kMs + 3 * kUs);
  EXPECT_EQ(idle(explanation, "build"), 7 * kMs);
  EXPECT_EQ(idle(explanation, "user_event"), 11 * kMs);
  EXPECT_EQ(idle(explanation, "launch"), 20 * kUs);
  EXPECT_THAT(kinds(explanation), ElementsAre("user_event", "host_bound"));
}

TEST(Explain, WaitingForAnotherDeviceIsADependencyInAWaitListOrOnTheHost) {
  for (const bool on_host : {false, true}) {
    const Explanation explanation = checked(scripted(1, [&](ScriptedRun& run, int) {
      run.launch("early", kMs);
      const auto other = run.launch("other", 30 * kMs, {.queue = 2});
      if (on_host) run.finish(2);
      run.launch("late", 20 * kMs, {.after = std::vector(on_host ? 0 : 1, other)});
    }));
    EXPECT_EQ(idle(explanation, "dependency"), 29 * kMs + 2 * kUs);
    EXPECT_THAT(kinds(explanation), ElementsAre("dependency")) << on_host;
  }
}

TEST(Explain, WhatCannotBeToldIsUnknown) {
  ScriptedRun run;
  run.launch("a", kMs);
  run.process.commands[run.launch("untimed", 5 * kMs)].timing = timeline::Timing::zero;
  run.launch("b", kMs);
  run.finish();
  timeline::Command& late = run.process.commands[run.launch("compiled late", kMs)];
  late.start += 50 * kMs;
  late.end += 50 * kMs;
  const Explanation explanation = checked(run.done());
  EXPECT_EQ(idle(explanation, "unknown"), 55 * kMs + 10 * kUs);
  EXPECT_THAT(kinds(explanation), IsEmpty());
  EXPECT_THAT(explanation.warnings, ElementsAre(HasSubstr("no known cause")));
}

TEST(Explain, TheAccountRunsFromTheProcesssStartToItsEnd) {
  ScriptedRun run;
  run.now += 30 * kMs;
  run.build(1, 100 * kMs);
  run.call("clGetProgramInfo", 50 * kMs);
  run.launch("once", 4 * kMs);
  for (int iteration = 0; iteration < 10; ++iteration) {
    run.launch("work", kMs);
    run.finish();
  }
  run.now += 7 * kMs;
  const Explanation explanation = checked(run.done());
  EXPECT_EQ(accounted(explanation, "setup"), 180 * kMs);
  EXPECT_EQ(accounted(explanation, "build"), 150 * kMs);
  EXPECT_EQ(accounted(explanation, "device"), 14 * kMs);
  EXPECT_EQ(accounted(explanation, "teardown"), 7 * kMs + 3 * kUs);
  EXPECT_GE(accounted(explanation, "warm-up"), 4 * kMs);
}

TEST(Explain, APauseIsUnrecordedEverywhereAndNoOnesFault) {
  const Explanation explanation = checked(scripted(20, [](ScriptedRun& run, int iteration) {
    if (iteration == 10) run.pause(500 * kMs);
    run.launch("work", 10 * kMs);
    run.finish();
  }));
  EXPECT_EQ(accounted(explanation, "unrecorded"), 500 * kMs);
  EXPECT_EQ(idle(explanation, "unknown"), 500 * kMs);
  EXPECT_EQ(cell_of(explanation.path_totals, "unrecorded", "total_ns"), Cell(500 * kMs));
  EXPECT_EQ(explanation.iterations.rows.at(0)[explanation.iterations.column("period_ns")], Cell(10 * kMs + 13 * kUs));
  EXPECT_THAT(kinds(explanation), IsEmpty());
}

}  // namespace
}  // namespace kernlap::analysis
