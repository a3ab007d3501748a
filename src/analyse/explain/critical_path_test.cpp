#include <random>
#include <set>

#include "analyse/explain/checked_test.hpp"

namespace kernlap::analysis {
namespace {

std::vector<std::string> path(const Timeline& timeline) {
  std::vector<std::string> names;
  for (const PathStep& step : checked(timeline).critical_path)
    names.emplace_back(name_of(timeline.processes.front(), step));
  return names;
}

TEST(CriticalPath, RunsThroughWaitListsQueueOrderBlockingCallsAndTasks) {
  EXPECT_THAT(path(scripted(1,
                            [](ScriptedRun& run, int) {
                              const auto slow = run.launch("slow", 5 * kMs, {.queue = 1});
                              run.launch("quick", kMs);
                              run.launch("join", kMs, {.after = {slow}});
                              run.enqueue("clEnqueueBarrier", trace::Work::barrier, 0, {});
                              run.read(4, kUs);
                              run.parallel_loop("decode", {kMs, 2 * kMs});
                              run.build(1, kMs);
                              run.now += kMs;
                              run.launch("last", kMs);
                            })),
              ElementsAre("slow", "join", "ReadBuffer", "decode", "build", "host", "last"));
}

TEST(CriticalPath, AWaitThatFoundItsWorkDoneIsNotOnIt) {
  EXPECT_THAT(path(scripted(1,
                            [](ScriptedRun& run, int) {
                              run.launch("hidden", kMs);
                              run.now += 5 * kMs;
                              run.finish();
                              run.launch("last", kMs);
                            })),
              ElementsAre("host", "last"));
}

TEST(CriticalPath, TiedOrMisorderedStampsMakeNoCycle) {
  std::mt19937 random(5);
  for (int round = 0; round < 300; ++round) {
    Timeline timeline = scripted(25, [&](ScriptedRun& run, int index) {
      ScriptedRun::Options options{.queue = static_cast<timeline::Index>(random() % 3), .blocking = random() % 6 == 0};
      if (index > 0) options.after = {static_cast<timeline::Index>(random() % index)};
      if (random() % 8 == 0) options.gate = run.user_event(static_cast<Nanoseconds>(random() % kMs));
      run.launch("k", static_cast<Nanoseconds>(random() % 3 * kUs), options);
      if (random() % 6 == 0) run.finish(options.queue);
      if (random() % 6 == 0) run.parallel_loop("loop", {static_cast<Nanoseconds>(random() % 2), 0});
    });
    timeline::Process& process = timeline.processes.front();
    process.queues[1].out_of_order = true;
    for (timeline::Command& command : process.commands) {
      if (round % 3 == 1) command.queued = command.start = command.end = 50 * kUs;
      if (round % 3 == 2) command.end = command.start = static_cast<Nanoseconds>(random() % kMs);
    }
    for (timeline::Wait& wait : process.waits) {
      if (wait.command != timeline::kNone && random() % 4 == 0)
        wait.command = static_cast<timeline::Index>(random() % 25);
    }
    std::set<timeline::Index> seen;
    for (const PathStep& step : checked(timeline).critical_path)
      EXPECT_TRUE(step.kind != PathStep::Kind::command || seen.insert(step.index).second);
  }
}

TEST(CriticalPath, AWorkerThatWaitsOutsideOpenClIsNotHostWork) {
  const Timeline timeline = scripted(20, [](ScriptedRun& run, int iteration) {
    run.thread = 0;
    run.call("clSetKernelArg", kUs);
    run.now += 30 * kUs;
    run.thread = 1 + iteration % 2;
    timeline::Command& last = run.process.commands[run.launch("network", 10 * kMs)];
    last.program_has_event = true;
    run.now = last.end + 40 * kUs;
  });
  const Explanation explanation = checked(timeline);
  EXPECT_EQ(cell_of(explanation.path_totals, "network", "total_ns"), Cell(200 * kMs));
  EXPECT_EQ(explanation.iterations.rows.at(0)[explanation.iterations.column("count")], Cell(20));
  const Nanoseconds saved = explanation.wall - explain(timeline, std::array{WhatIf{"network", 0.5}}).predicted.value();
  EXPECT_NEAR(static_cast<double>(saved), 100e6, 1e6);
}

}  // namespace
}  // namespace kernlap::analysis
