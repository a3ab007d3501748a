#include "analyse/explain/checked_test.hpp"

namespace kernlap::analysis {
namespace {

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
  EXPECT_THAT(kinds(storm(2)), ElementsAre("launch_bound", "frequent_waits"));
}

TEST(Findings, TheSameSourceBuiltAgainIsCountedAndNamed) {
  const Explanation explanation = checked(scripted(6, [](ScriptedRun& run, int) {
    run.build(0xabc, 20 * kMs);
    run.launch("work", kMs);
    run.finish();
  }));
  EXPECT_EQ(idle(explanation, "build"), 100 * kMs);
  EXPECT_THAT(kinds(explanation), ElementsAre("build_in_loop", "slow_builds"));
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

TEST(Findings, AllocatingAtABuffersFirstUseIsCountedToo) {
  const Explanation explanation = checked(scripted(11, [](ScriptedRun& run, int) {
    run.allocate(kMs).released = run.now;
    timeline::Command& command = run.process.commands[run.launch("work", 2 * kMs + 10 * kUs)];
    command.start += 2 * kMs;
    command.duration -= 2 * kMs;
    run.now = run.process.calls.back().end += 2 * kMs;
    run.finish();
  }));
  EXPECT_NEAR(number_in(of_finding(explanation, "allocation_in_loop", "saving_ns")).value(), 30e6, 3e5);
}

TEST(Findings, WhatIsMadeInOneBurstIsNoLeak) {
  const Timeline timeline = scripted(40, [&](ScriptedRun& run, int iteration) {
    for (int made = 0; iteration == 25 && made < 8; ++made) run.call("clCreateKernel", kUs);
    run.launch("work", kMs);
    run.finish();
  });
  EXPECT_THAT(kinds(checked(timeline)), IsEmpty());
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
  const Timeline preempted = scripted(100, [](ScriptedRun& run, int iteration) {
    run.launch("short", iteration % 10 == 5 ? 5 * kMs : 20 * kUs, {.local_size = 64});
  });
  EXPECT_THAT(kinds(checked(preempted)), Not(Contains("few_work_groups")));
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
  EXPECT_THAT(evidence(unbalanced), HasSubstr("resize (24.0ms)"));  // The first loop is setup.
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

TEST(Findings, CompilingComesFirstWhereverTheDriverDoesIt) {
  ScriptedRun run;
  run.build(1, 100 * kMs);
  run.call("clGetProgramInfo", 300 * kMs);
  timeline::Command& first = run.process.commands[run.launch("work", 201 * kMs)];
  first.submitted = first.start;
  first.start += 200 * kMs;
  first.duration = kMs;
  run.finish();
  for (int iteration = 0; iteration < 20; ++iteration) {
    run.launch("work", kMs);
    run.finish();
    run.now += 5 * kMs;
  }
  const Explanation explanation = checked(run.done());
  EXPECT_THAT(kinds(explanation), ElementsAre("slow_builds", "host_bound"));
  EXPECT_EQ(of_finding(explanation, "slow_builds", "saving_ns"), Cell(600 * kMs));
  EXPECT_EQ(of_finding(explanation, "slow_builds", "phase"), Cell("setup"));
  EXPECT_EQ(accounted(explanation, "build"), 600 * kMs);
}

TEST(Findings, ALaunchThatTheCompilerHeldUpGainsFromNotCompiling) {
  const auto saving_with = [](Nanoseconds launch) {
    ScriptedRun run;
    run.launch("held", launch);
    run.build(1, 500 * kMs);
    run.finish();
    return number_in(of_finding(checked(run.done()), "slow_builds", "saving_ns")).value_or(0);
  };
  EXPECT_NEAR(saving_with(500 * kMs), 500e6, 1e5);
  EXPECT_NEAR(saving_with(400 * kMs), 100e6, 1e5);
}

TEST(Findings, AKernelWithMostOfTheDevicesTimeComesFirstAndIsWorthItsHalf) {
  const Explanation explanation = checked(scripted(10, [](ScriptedRun& run, int) {
    run.launch("heavy", 8200 * kUs);
    run.launch("light", 1800 * kUs);
    run.finish();
  }));
  EXPECT_THAT(texts_of(explanation.findings, "title"), ElementsAre("heavy takes 82% of the device's time"));
  EXPECT_EQ(of_finding(explanation, "dominant_kernel", "name"), Cell("heavy"));
  EXPECT_EQ(of_finding(explanation, "dominant_kernel", "saving_ns"), Cell(41 * kMs));
}

TEST(Findings, AKernelThatHidesBehindTheHostIsNotWorthHalving) {
  const Explanation explanation = checked(scripted(10, [](ScriptedRun& run, int) {
    run.launch("hidden", 5 * kMs);
    run.now += 8 * kMs;
    run.finish();
  }));
  EXPECT_THAT(texts_of(explanation.findings, "kind"), ElementsAre("host_bound"));
  EXPECT_NEAR(number_in(of_finding(explanation, "host_bound", "saving_ns")).value(), 27e6, 3e5);
}

TEST(Findings, OneLongSleepIsSaidOnceAndInItsOwnPhase) {
  for (const int sleeps_before : {0, 25}) {
    const Explanation explanation = checked(scripted(50, [&](ScriptedRun& run, int iteration) {
      if (iteration == 0) run.launch("prepare", kUs);
      if (iteration == sleeps_before) run.now += 2000 * kMs;
      run.launch("work", 10 * kMs);
      run.finish();
      run.now += 20 * kUs;
    }));
    EXPECT_THAT(kinds(explanation), ElementsAre("host_bound"));
    EXPECT_THAT(evidence(explanation), HasSubstr("idle once, for 2.00s"));
    EXPECT_EQ(of_finding(explanation, "host_bound", "phase"), Cell(sleeps_before == 0 ? "warm-up" : "steady"));
  }
}

TEST(Findings, ACacheThatStopsGrowingIsNoLeak) {
  const auto making_kernels_until = [](int last) {
    return kinds(checked(scripted(60, [&](ScriptedRun& run, int iteration) {
      if (iteration < last) run.call("clCreateKernel", kUs);
      run.launch("work", kMs);
      run.finish();
    })));
  };
  EXPECT_THAT(making_kernels_until(15), IsEmpty());
  EXPECT_THAT(making_kernels_until(60), ElementsAre("leak"));
}

TEST(Findings, QuickAllocationsAreNotBlamedForTheTimeAroundThem) {
  const Explanation explanation = checked(scripted(20, [](ScriptedRun& run, int) {
    run.allocate(12 * kUs).released = run.now;
    run.call("clSetKernelArg", 40 * kMs);
    run.launch("work", kMs);
    run.finish();
  }));
  EXPECT_THAT(kinds(explanation), Not(Contains("allocation_in_loop")));
}

TEST(Findings, DriftSaysWhenTheSteadyStateChangedAndInWhichKernel) {
  const auto with_later_time = [](Nanoseconds later) {
    return checked(scripted(100, [&](ScriptedRun& run, int iteration) {
      run.launch("same", kMs);
      run.launch("grows", iteration < 60 ? kMs : later);
      run.finish();
    }));
  };
  const Explanation drifting = with_later_time(4 * kMs);
  EXPECT_EQ(of_finding(drifting, "drift", "title"), Cell("The iterations became slower at 121ms"));
  EXPECT_EQ(of_finding(drifting, "drift", "name"), Cell("grows"));
  EXPECT_EQ(of_finding(drifting, "drift", "saving_ns"), Cell(120 * kMs));
  EXPECT_THAT(kinds(with_later_time(1100 * kUs)), IsEmpty());
}

TEST(Findings, AFirstLaunchThatTopsItsRowIsMarked) {
  const auto note = [](Nanoseconds first) {
    const Timeline timeline =
        scripted(20, [&](ScriptedRun& run, int iteration) { run.launch("k", iteration == 0 ? first : kMs); });
    return std::get<std::string>(cell_of(report(timeline, Subject::kernel).table, "k", "note"));
  };
  EXPECT_THAT(note(400 * kMs), HasSubstr("400ms of it is the first launch"));
  EXPECT_EQ(note(2 * kMs), "");
}

}  // namespace
}  // namespace kernlap::analysis
