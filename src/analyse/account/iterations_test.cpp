#include "analyse/account/loop_tally.hpp"
#include "analyse/explain/checked_test.hpp"

namespace kernlap::analysis {
namespace {

Iterations iterations_of(const Timeline& timeline) { return Run(timeline).processes.front().all_iterations(); }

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
    const Iterations found = iterations_of(timeline);
    EXPECT_EQ(found.scope, has_scopes ? "inference" : "");
    EXPECT_EQ(std::tuple(found.steady.size(), found.commands, analysis::Run(timeline).processes[0].warm_up_commands()),
              std::tuple(9, 4, 8));
    EXPECT_EQ(found.steady[0].end - found.steady[0].begin, 4 * kMs + (has_scopes ? 13 : 10) * kUs);
    const Table split = report(timeline, Subject::kernel, {.phase = true}).table;
    EXPECT_THAT(texts_of(split, "name"),
                ElementsAre("conv", "pool", "conv [warm-up]", "pool [warm-up]", "reorder [warm-up]"));
  }
}

TEST(Iterations, TheUnitIsTheWholeLoopAndOneInferenceHasNone) {
  const auto found = [](int times) {
    return iterations_of(scripted(times, [](ScriptedRun& run, int iteration) {
      for (int step = 0; step < 20; ++step)
        run.in_scope("layer", [&] { run.launch("k" + std::to_string(step), iteration == 0 ? 9 * kMs : kMs); });
      run.read(4, kUs);
    }));
  };
  EXPECT_EQ(std::tuple(found(6).steady.size(), found(6).commands), std::tuple(5, 21));
  const Timeline once = scripted(20, [](ScriptedRun& run, int step) { run.launch("k" + std::to_string(step), kMs); });
  EXPECT_THAT(iterations_of(once).steady, IsEmpty());
}

TEST(Iterations, TheFirstCountsWhereverTheLastIsCutShort) {
  for (int last = 0; last < 8; ++last) {
    const Iterations found = iterations_of(scripted(11, [&](ScriptedRun& run, int iteration) {
      for (int step = 0; step < (iteration < 10 ? 8 : last); ++step) run.launch("work", kMs);
      if (iteration < 10) run.finish();
    }));
    EXPECT_EQ(std::tuple(found.steady.size(), found.commands), std::tuple(10, 8)) << last;
  }
}

TEST(Iterations, APauseOfTheRecordingMakesNoSlowOneUnlessTheLoopHasIt) {
  const auto found = [](int every) {
    const Iterations all = iterations_of(scripted(20, [&](ScriptedRun& run, int iteration) {
      run.launch("blur", kMs);
      if (iteration % every == every - 1) run.pause(500 * kMs);
      run.launch("sharpen", kMs);
      run.finish();
    }));
    return std::pair(all.steady.size(), std::ranges::max(all.steady, {}, &Interval::length).length() / (500 * kMs));
  };
  EXPECT_THAT(found(12), testing::Pair(19, 0));
  EXPECT_THAT(found(1), testing::Pair(20, 1));
}

TEST(Iterations, AStepThatDoesMoreEveryFourthTimeIsStillTheUnit) {
  const Iterations found = iterations_of(scripted(60, [](ScriptedRun& run, int step) {
    for (const char* name : {"clear", "forces", "integrate", "constrain"}) run.launch(name, kMs);
    if (step % 4 == 0) run.launch("sort", kMs);
    run.read(4, kUs);
  }));
  EXPECT_EQ(std::tuple(found.steady.size(), found.commands), std::tuple(60, 5));
}

TEST(Iterations, AFrameWithAnInnerLoopOfVaryingLengthIsTheUnit) {
  EXPECT_EQ(iterations_of(scripted(20,
                                   [](ScriptedRun& run, int frame) {
                                     for (const char* name : {"blur", "histogram", "threshold", "seed"})
                                       run.launch(name, kMs);
                                     for (int round = 0; round < 9 + frame * 7 % 5; ++round) {
                                       run.launch("spread", kMs);
                                       run.read(4, kUs);
                                     }
                                     run.launch("relabel", kMs);
                                   }))
                .steady.size(),
            20);
}

TEST(Iterations, LikeBlocksWithoutAWaitAreNotTheUnitAndNoKernelNeedBeUnique) {
  EXPECT_EQ(iterations_of(scripted(20,
                                   [](ScriptedRun& run, int) {
                                     for (int block = 0; block < 6; ++block) {
                                       for (const char* name : {"matmul", "transpose", "softmax"})
                                         run.launch(name, kMs);
                                     }
                                     run.finish();
                                   }))
                .commands,
            18);
  EXPECT_EQ(iterations_of(scripted(20,
                                   [](ScriptedRun& run, int) {
                                     for (const char* name : {"a", "a", "b", "b"}) run.launch(name, kMs);
                                   }))
                .commands,
            4);
}

TEST(Iterations, QueuedOnesHaveAShortPeriodAndALongLatency) {
  const Timeline timeline = scripted(500, [](ScriptedRun& run, int) { run.launch("step", kMs); });
  LoopTally tally;
  tally.add(analysis::Run(timeline).processes.front());
  const Table table = tally.iteration_table();
  EXPECT_EQ(table.rows.at(0)[table.column("period_ns")], Cell(kMs));
  EXPECT_GT(table.rows.at(0)[table.column("median_ns")], Cell(200 * kMs));
}

TEST(Iterations, LikeBlocksAreToldApartByTheirLayersWithoutAWait) {
  const timeline::Timeline timeline = scripted(20, [](ScriptedRun& run, int) {
    for (int block = 0; block < 6; ++block)
      run.in_scope("block" + std::to_string(block), [&] { run.launch("gemm", kMs); });
  });
  EXPECT_EQ(analysis::Run(timeline).processes.front().iterations().size(), 20);
}

}  // namespace
}  // namespace kernlap::analysis
