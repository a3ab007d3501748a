#include "analyse/explain/explain.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "analyse/account/scripted_run.hpp"
#include "analyse/report/report.hpp"

namespace kernlap::analysis {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using timeline::Timeline;

Nanoseconds idle(const Explanation& explanation, const std::string& cause) {
  return std::get<std::int64_t>(cell_of(explanation.idle, cause, "total_ns"));
}

/// Every explanation must add up, and have a path that goes forward.
Explanation checked(const Timeline& timeline) {
  Explanation explanation = explain(timeline);
  Nanoseconds sum = explanation.busy.value_or(0);
  for (const std::string& cause : texts_of(explanation.idle, "cause")) {
    EXPECT_GE(idle(explanation, cause), 0);
    sum += idle(explanation, cause);
  }
  EXPECT_EQ(sum, explanation.span.value_or(0));
  Nanoseconds time = std::numeric_limits<Nanoseconds>::min();
  for (const PathStep& step : explanation.critical_path) {
    EXPECT_LE(time, step.start);
    EXPECT_LE(step.start, time = step.end);
  }
  return explanation;
}

std::vector<std::string> kinds(const Explanation& explanation) { return texts_of(explanation.findings, "kind"); }
std::string evidence(const Explanation& explanation) { return texts_of(explanation.findings, "evidence").at(0); }

std::vector<std::string> path(const Timeline& timeline) {
  std::vector<std::string> names;
  for (const PathStep& step : checked(timeline).critical_path)
    names.emplace_back(name_of(timeline.processes.front(), step));
  return names;
}

TEST(Explain, AHealthyProgramHasNoFindingsWhateverItsSetupCosts) {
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
  EXPECT_THAT(kinds(explanation), IsEmpty());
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
      run.launch("late", kMs, {.after = std::vector(on_host ? 0 : 1, other)});
    }));
    EXPECT_EQ(idle(explanation, "dependency"), 29 * kMs + 2 * kUs);
    EXPECT_THAT(kinds(explanation), ElementsAre("dependency"));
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

TEST(Findings, AFinishAfterEveryLaunchIsToldFromShortKernels) {
  const auto storm = [](int per_finish) {
    return checked(scripted(1000, [&](ScriptedRun& run, int iteration) {
      run.launch("tiny", kUs);
      run.call("clSetKernelArg", 8 * kUs);
      if ((iteration + 1) % per_finish == 0) run.finish();
    }));
  };
  EXPECT_THAT(kinds(storm(1)), ElementsAre("finish_after_launch"));
  EXPECT_THAT(kinds(storm(100)), ElementsAre("launch_bound"));
  EXPECT_EQ(kinds(storm(2)).at(0), "frequent_waits");
}

TEST(Findings, TheSameSourceBuiltAgainIsCountedAndNamed) {
  const Explanation explanation = checked(scripted(6, [](ScriptedRun& run, int) {
    run.build(0xabc, 20 * kMs);
    run.launch("work", kMs);
    run.finish();
  }));
  EXPECT_EQ(idle(explanation, "build"), 100 * kMs);
  EXPECT_THAT(kinds(explanation), ElementsAre("build_in_loop"));
  EXPECT_THAT(
      evidence(explanation),
      HasSubstr("5 builds repeated a source that had been built with the same options: program 00000abc (100ms)"));
}

TEST(Findings, AllocationsInTheLoopCostTimeAndUnreleasedOnesLeak) {
  const auto allocating = [](Nanoseconds cost, bool releases) {
    return checked(scripted(10, [&](ScriptedRun& run, int) {
      timeline::Allocation& buffer = run.allocate(cost);
      run.launch("work", kMs);
      run.finish();
      if (releases) buffer.released = run.now;
    }));
  };
  EXPECT_THAT(kinds(allocating(kMs, true)), ElementsAre("allocation_in_loop"));
  EXPECT_THAT(kinds(allocating(kMs, false)), ElementsAre("allocation_in_loop", "leak"));
  EXPECT_THAT(evidence(allocating(kUs, false)), HasSubstr("9 buffers of 9.00kB"));
}

TEST(Findings, AllocationsThatAreSlowestAtFirstAreStillTheCause) {
  const Explanation explanation = checked(scripted(30, [](ScriptedRun& run, int iteration) {
    timeline::Allocation& buffer = run.allocate(iteration < 8 ? 20 * kMs : kMs);
    run.launch("work", iteration < 8 ? 2 * kMs : kMs);
    run.finish();
    buffer.released = run.now;
  }));
  EXPECT_THAT(kinds(explanation), ElementsAre("allocation_in_loop"));
}

TEST(Findings, WhatALateThreadMakesBeforeItsFirstEnqueueIsNoLeak) {
  const auto late_threads = [](bool makes_first) {
    Timeline timeline = scripted(40, [&](ScriptedRun& run, int iteration) {
      if (iteration == 20 && !makes_first) run.launch("work", kMs);
      for (int made = 0; iteration == 20 && made < 8; ++made) run.call("clCreateKernel", kUs);
      run.launch("work", kMs);
    });
    timeline::Process& process = timeline.processes.front();
    for (timeline::Call& call : std::span(process.calls).subspan(20, 10)) call.thread = 1;
    return kinds(checked(timeline));
  };
  EXPECT_THAT(late_threads(true), IsEmpty());
  EXPECT_THAT(late_threads(false), ElementsAre("leak"));
}

TEST(Findings, EventsThatAreNeverReleasedLeak) {
  const auto taking_events = [](bool releases) {
    return checked(scripted(10, [&](ScriptedRun& run, int) {
      run.process.commands[run.launch("work", kMs)].program_has_event = true;
      if (releases) run.call("clReleaseEvent", kUs);
    }));
  };
  EXPECT_THAT(kinds(taking_events(true)), IsEmpty());
  EXPECT_THAT(evidence(taking_events(false)), HasSubstr("events"));
}

TEST(Findings, ATinyBlockingReadBehindKernelsIsNoSlowTransfer) {
  const Timeline timeline = scripted(5, [](ScriptedRun& run, int) {
    run.launch("long", 200 * kMs);
    run.read(4, 5 * kUs);
  });
  EXPECT_THAT(kinds(checked(timeline)), IsEmpty());
  EXPECT_EQ(cell_of(report(timeline, Subject::transfer).table, "ReadBuffer", "total_ns"), Cell(25 * kUs));
  EXPECT_EQ(cell_of(report(timeline, Subject::api).table, "clEnqueueReadBuffer", "min_ns"), Cell(200 * kMs + 16 * kUs));
}

TEST(Findings, ManyBlockingTransfersAndLargeRepeatedOnesAreToldApart) {
  EXPECT_THAT(kinds(checked(scripted(500,
                                     [](ScriptedRun& run, int) {
                                       run.launch("work", 20 * kUs);
                                       run.read(4, 2 * kUs);
                                     }))),
              ElementsAre("blocking_transfers"));
  const Explanation repeated = checked(scripted(10, [](ScriptedRun& run, int) {
    run.write(8'000'000, 2 * kMs);
    run.launch("work", kMs);
  }));
  EXPECT_THAT(kinds(repeated), ElementsAre("repeated_transfers"));
  EXPECT_THAT(evidence(repeated), HasSubstr("WriteBuffer of 8.00MB (18.0ms)"));
}

TEST(Findings, OneWorkGroupLeavesTheDeviceEmptyUnlessOtherWorkFillsIt) {
  const auto with_queues = [](unsigned queues) {
    return checked(scripted(8, [&](ScriptedRun& run, int iteration) {
      run.launch("serial", 8 * kMs, {.queue = iteration % queues, .local_size = 64});
    }));
  };
  const Explanation alone = with_queues(1);
  EXPECT_THAT(evidence(alone), HasSubstr("serial with 1 work-group for 8 compute units (56.0ms)"));
  EXPECT_THAT(kinds(with_queues(2)), IsEmpty());
}

TEST(Findings, UnbalancedWorkersAreNotJustHostWork) {
  const auto with_pieces = [](const std::vector<Nanoseconds>& pieces) {
    return checked(scripted(5, [&](ScriptedRun& run, int) {
      run.parallel_loop("resize", pieces);
      run.launch("work", kMs);
      run.finish();
    }));
  };
  const Explanation unbalanced = with_pieces({kMs, 10 * kMs, kMs});
  EXPECT_THAT(kinds(unbalanced), ElementsAre("unbalanced_workers"));
  EXPECT_THAT(evidence(unbalanced), HasSubstr("resize (30.0ms)"));
  EXPECT_THAT(kinds(with_pieces({4 * kMs, 4 * kMs, 4 * kMs})), ElementsAre("host_bound"));
}

TEST(Findings, ALayerOnTheCpuShowsItsHostTimeAndItsRoundTrip) {
  const Timeline timeline = scripted(4, [](ScriptedRun& run, int) {
    run.in_scope("net", [&] {
      run.in_scope("conv", [&] { run.launch("gemm", kMs); });
      run.in_scope("fallback", [&] {
        run.read(1 << 20, 100 * kUs);
        run.now += 5 * kMs;
        run.write(1 << 20, 150 * kUs);
      });
      run.in_scope("head", [&] { run.launch("gemm", 2 * kMs); });
      run.finish();
    });
  });
  EXPECT_THAT(evidence(checked(timeline)), HasSubstr("in net/fallback (20.0ms). It is a round trip: the work sits "
                                                     "between a read and a write, which take another 1.00ms"));
  const Table layers = report(timeline, Subject::layer).table;
  EXPECT_EQ(cell_of(layers, "net/fallback", "total_ns"), Cell(kMs));
  EXPECT_GT(cell_of(layers, "net/fallback", "host_ns"), Cell(20 * kMs));
  // Two layers share a kernel, and each closes before it runs.
  EXPECT_EQ(cell_of(layers, "net/conv", "total_ns"), Cell(4 * kMs));
  EXPECT_EQ(cell_of(layers, "net/head", "total_ns"), Cell(8 * kMs));
  EXPECT_EQ(cell_of(layers, "net/head", "host_ns"), Cell(8 * kUs));
}

TEST(Findings, RanksThatDoUnequalWorkAreNamed) {
  Timeline timeline;
  for (const Nanoseconds time : {10 * kMs, 30 * kMs}) {
    timeline.processes.push_back(
        std::move(scripted(1, [&](ScriptedRun& run, int) { run.launch("solve", time); }).processes.front()));
    timeline.processes.back().rank = timeline.processes.size() - 1;
  }
  EXPECT_THAT(evidence(checked(timeline)), HasSubstr("(rank 1 on ) kept its device busy for 30.0ms"));
  EXPECT_EQ(report(timeline, Subject::process).figures.at(0).value, Cell(0.5));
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

TEST(Iterations, AFirstInferenceWithExtraKernelsIsWarmUp) {
  for (const bool has_scopes : {false, true}) {
    const Timeline timeline = scripted(10, [&](ScriptedRun& run, int iteration) {
      const auto infer = [&] {
        for (const char* name : {"conv", "conv", "pool", "conv"}) {
          if (iteration == 0) run.launch("reorder", 100 * kUs);
          run.launch(name, kMs);
        }
        run.finish();
      };
      has_scopes ? run.in_scope("inference", infer) : infer();
      run.now += 2 * kMs;
    });
    const Iterations found = find_iterations(timeline.processes.front());
    EXPECT_EQ(found.scope, has_scopes ? "inference" : "");
    EXPECT_EQ(std::tuple(found.steady.size(), found.commands, found.warm_up_commands), std::tuple(9, 4, 8));
    EXPECT_EQ(found.steady[0].end - found.steady[0].begin, 4 * kMs + (has_scopes ? 13 : 10) * kUs);
    const Table split = report(timeline, Subject::kernel, {.phase = true}).table;
    EXPECT_THAT(texts_of(split, "name"),
                ElementsAre("conv", "pool", "conv [warm-up]", "pool [warm-up]", "reorder [warm-up]"));
  }
}

TEST(Iterations, TheUnitIsTheWholeLoopAndOneInferenceHasNone) {
  const auto found = [](int times) {
    return find_iterations(
        scripted(times, [](ScriptedRun& run, int iteration) {
          for (int step = 0; step < 20; ++step)
            run.in_scope("layer", [&] { run.launch("k" + std::to_string(step), iteration == 0 ? 9 * kMs : kMs); });
          run.read(4, kUs);
        }).processes.front());
  };
  EXPECT_EQ(std::tuple(found(6).steady.size(), found(6).commands), std::tuple(5, 21));
  const Timeline once = scripted(20, [](ScriptedRun& run, int step) { run.launch("k" + std::to_string(step), kMs); });
  EXPECT_THAT(find_iterations(once.processes.front()).steady, IsEmpty());
}

}  // namespace
}  // namespace kernlap::analysis
