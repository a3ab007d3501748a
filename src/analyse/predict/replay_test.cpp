#include <random>

#include "analyse/compare/run_summary.hpp"
#include "analyse/explain/checked_test.hpp"
#include "analyse/report/overview.hpp"

namespace kernlap::analysis {
namespace {

/// A random program with several queues, devices and threads. `scale` changes the time of a kernel, or of the "host".
Timeline random_run(unsigned seed, bool is_messy, const WhatIf& scale = {}) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) { return static_cast<timeline::Index>(random() % limit); };
  const auto time = [&](const std::string& name) {
    return static_cast<Nanoseconds>(static_cast<double>((1 + below(40)) * 100 * kUs) *
                                    (name == scale.name ? scale.factor : 1));
  };
  const bool repeats = seed % 2 == 0;
  return scripted(12, [&](ScriptedRun& run, int iteration) {
    if (repeats && iteration > 0) random.seed(seed + 1);
    for (int step = 0; step < 8; ++step) {
      ScriptedRun::Options options{.queue = below(2) * 2, .blocking = below(8) == 0};
      if (is_messy) options.queue = below(3), run.thread = below(4) == 0 ? below(3) : run.thread;
      const auto commands = static_cast<unsigned>(run.process.commands.size());
      if (const timeline::Index back = below(12); back < 4 && back < commands) options.after = {commands - 1 - back};
      if (is_messy && below(12) == 0) options.gate = run.user_event(time("gate"));
      const std::string name = "k" + std::to_string(below(3));
      const timeline::Index command = run.launch(name, time(name), options);
      if (below(5) == 0) run.finish(options.queue);
      if (below(3) == 0) run.now += time("host");
      if (!is_messy) continue;
      if (below(15) == 0)
        run.process.commands[command].timing = below(2) == 0 ? timeline::Timing::zero : timeline::Timing::unfinished;
      if (below(15) == 0) run.pause(time("pause"));
      if (below(15) == 0) run.parallel_loop("loop", {time("task"), time("task")});
      if (below(20) == 0) run.build(1 + below(3), time("build"));
      if (below(10) == 0) run.allocate(time("allocate"));
    }
    if (iteration == 11) run.finish(0), run.finish(1), run.finish(2);
  });
}

constexpr unsigned kSeeds = 150;

TEST(RandomRuns, AReplayWithNoChangeGivesTheRunAsItWas) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Timeline timeline = random_run(seed, true);
    const Explanation explanation = explain(timeline, std::array{WhatIf{"host", 1}});
    ASSERT_EQ(explanation.predicted, explanation.wall) << seed;
  }
}

TEST(RandomRuns, APredictionIsWhatRunningTheChangedProgramGives) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    for (const WhatIf& what_if : {WhatIf{"k0", 0.25}, {"k1", 3}, {"host", 0}, {"host", 2}}) {
      const Nanoseconds truth = random_run(seed, false, what_if).processes.front().end;
      const Timeline timeline = random_run(seed, false);
      ASSERT_LE(std::abs(explain(timeline, {&what_if, 1}).predicted.value() - truth), truth / 100)
          << seed << what_if.name;
    }
  }
}

TEST(RandomRuns, EveryWindowAddsUpAndEveryCommandGivesTheSameFigures) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Timeline timeline = random_run(seed, true);
    timeline::Process& process = timeline.processes.front();
    if (seed % 3 == 0) process.queues[2].device = 0;
    process.lost_records = seed % 5 == 0;
    const Explanation whole = checked(timeline);
    const Nanoseconds cut = process.end * (1 + seed % 9) / 10;
    const Explanation before = checked(timeline, {.to = cut});
    const Explanation after = checked(timeline, {.from = cut - process.end});
    for (const char* key : {"", "device", "host", "build", "unknown", "unrecorded", "warm-up", "steady"})
      ASSERT_EQ(accounted(before, key) + accounted(after, key), accounted(whole, key)) << key;

    std::int64_t launches = 0;
    for (const Phase phase : {kWarmUp, kSteady}) {
      if (accounted(whole, std::string(name_of(phase))) == 0) continue;
      const analysis::Run run(timeline, {.phase = phase});
      const Explanation explanation = checked(timeline, run.selection);
      const Overview summary = overview(run);
      ASSERT_EQ(explanation.wall, accounted(whole, std::string(name_of(phase))));
      ASSERT_EQ(summary.span, explanation.wall);
      ASSERT_EQ(summary.iterations.rows, explanation.iterations.rows);
      for (const auto& device : explanation.devices.rows)
        ASSERT_EQ(number_in(cell_of(summary.devices, std::get<std::string>(device[0]), "busy_ns")).value_or(0),
                  number_in(device[3]));
      ASSERT_EQ(number_in(report(run, Subject::process).table.rows.at(0).at(12)).value_or(0),
                accounted(explanation, "device"));
      const Table kernels = report(run, Subject::kernel).table;
      const RunSummary compared = summarise_run(run, Subject::kernel);
      for (const auto& [name, row] : compared.rows) {
        ASSERT_EQ(cell_of(kernels, name, "total_ns"), row.total ? Cell(*row.total) : Cell());
        launches += std::get<std::int64_t>(cell_of(kernels, name, "count"));
      }
    }
    ASSERT_EQ(launches, std::ssize(process.commands));
  }
}

TEST(RandomRuns, NoFindingsEvidenceIsMoreThanTheAccountGivesItsCause) {
  const std::map<std::string, std::vector<std::string>> causes{{"host_bound", {"host"}},
                                                               {"user_event", {"user_event"}},
                                                               {"launch_bound", {"host", "launch"}},
                                                               {"finish_after_launch", {"host", "launch"}},
                                                               {"frequent_waits", {"host", "launch"}},
                                                               {"blocking_transfers", {"host", "launch"}}};
  std::size_t checks = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Explanation explanation = checked(random_run(seed, true));
    for (const auto& row : explanation.findings.rows) {
      const auto own = causes.find(std::get<std::string>(row[1]));
      if (own == causes.end()) continue;
      Nanoseconds available = 0;
      for (const std::string& cause : own->second) available += accounted(explanation, cause);
      ASSERT_LE(std::get<std::int64_t>(row[explanation.findings.column("at_stake_ns")]), available) << seed;
      ++checks;
    }
  }
  EXPECT_GT(checks, 20);
}

TEST(WhatIf, ALayerChangesItsCommandsAndItsHostWork) {
  const Timeline timeline = scripted(10, [](ScriptedRun& run, int) {
    run.in_scope("block", [&] {
      run.now += 2 * kMs;
      run.launch("work", 4 * kMs);
    });
    run.launch("work", 4 * kMs);
    run.finish();
  });
  const auto saving = [&](const std::vector<WhatIf>& what_ifs) {
    return explain(timeline).wall - explain(timeline, what_ifs).predicted.value();
  };
  EXPECT_EQ(saving({{"block", 0.5}}), 30 * kMs);
  EXPECT_EQ(saving({{"work", 0.5}}), 40 * kMs);
  EXPECT_EQ(saving({{"work", 0.5}, {"host", 0}}), 60 * kMs);
  EXPECT_THAT([&] { saving({{"wrok", 0.5}}); }, testing::ThrowsMessage<std::exception>(HasSubstr("block, work")));
}

TEST(WhatIf, ADriversCallbackThreadHoldsNothingUp) {
  const Timeline timeline = scripted(20, [](ScriptedRun& run, int iteration) {
    run.launch("work", 10 * kMs);
    run.finish();
    // Once, the callback comes just before the host's own work ends.
    const Nanoseconds next = run.now + 2 * kMs;
    run.now = iteration == 10 ? next - 20 * kUs : run.now;
    run.thread = 1;
    run.call("clReleaseKernel", kUs);
    run.thread = 0;
    run.now = next;
  });
  const Explanation explanation = explain(timeline, std::array{WhatIf{"work", 0.5}});
  EXPECT_EQ(explanation.wall - explanation.predicted.value(), 100 * kMs);
}

}  // namespace
}  // namespace kernlap::analysis
