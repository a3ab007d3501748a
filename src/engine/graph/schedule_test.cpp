#include "engine/graph/schedule.hpp"

#include <gmock/gmock.h>

#include <random>

#include "kernlap/error.hpp"

namespace kernlap::graph {
namespace {

using testing::ElementsAre;

/// Step i reads `reads[i]`, and writes tensor i. The last is kept.
Dataflow flow_of(const std::vector<std::vector<std::size_t>>& reads) {
  Dataflow flow;
  for (std::size_t step = 0; step < reads.size(); ++step) {
    flow.steps.push_back({reads[step], {step}});
    flow.tensors.push_back({100, step + 1 == reads.size()});
  }
  return flow;
}

Dataflow random_flow(std::mt19937& random) {
  Dataflow flow;
  for (std::size_t steps = 1 + random() % 40; steps > 0; --steps) {
    Dataflow::Access& step = flow.steps.emplace_back();
    const std::size_t made = flow.tensors.size();
    for (std::size_t reads = random() % 4; reads > 0 && made > 0; --reads)
      step.reads.push_back(made - 1 - random() % std::min<std::size_t>(made, 8));
    for (std::size_t writes = 1 + random() % 2; writes > 0; --writes) {
      step.writes.push_back(flow.tensors.size());
      flow.tensors.push_back({random() % 1000, random() % 10 == 0});
    }
  }
  return flow;
}

auto is_refused_for(const std::string& fault) { return testing::ThrowsMessage<Error>(testing::HasSubstr(fault)); }

TEST(Schedule, AChainStaysOnOneQueueAndAlternatesBetweenTwoBuffers) {
  const Schedule schedule = make_schedule(flow_of({{}, {0}, {1}, {2}, {3}}), 4);
  EXPECT_EQ(schedule.queues, 1U);
  EXPECT_THAT(schedule.buffer_of, ElementsAre(0, 1, 0, 1, 2));
}

TEST(Schedule, BranchesGetQueuesOfTheirOwnAndShareNoBuffer) {
  const Dataflow flow = flow_of({{}, {0}, {1}, {2}, {0}, {4}, {3, 5}});
  const Schedule schedule = make_schedule(flow, 2);
  EXPECT_THAT(schedule.queue_of, ElementsAre(0, 0, 0, 0, 1, 1, 0));
  EXPECT_THAT(schedule.waits[4], ElementsAre(0));
  EXPECT_THAT(schedule.waits[6], ElementsAre(5));
  EXPECT_THAT(schedule.buffer_of, ElementsAre(0, 1, 2, 1, 3, 4, 5));
  EXPECT_THAT(make_schedule(flow, 1).buffer_of, ElementsAre(0, 1, 2, 1, 2, 0, 3));
}

TEST(Schedule, RandomGraphsPassTheVerifierAndEveryWaitIsNeeded) {
  std::mt19937 random(4);
  std::size_t waits = 0;
  for (int round = 0; round < 500; ++round) {
    const Dataflow flow = random_flow(random);
    const Schedule schedule = make_schedule(flow, 1 + round % 4);
    ASSERT_NO_THROW(verify(flow, schedule)) << round;
    for (std::size_t step = 0; step < flow.steps.size() && round < 100; ++step) {
      if (schedule.waits[step].empty()) continue;
      Schedule damaged = schedule;
      damaged.waits[step].pop_back();
      EXPECT_THROW(verify(flow, damaged), Error) << round;
      ++waits;
    }
  }
  EXPECT_GT(waits, 100U);
}

TEST(Verifier, NamesEachKindOfFault) {
  const Dataflow flow = flow_of({{}, {0}, {1}, {2}, {0}, {4}, {3, 5}});
  const auto after = [&](auto damage) {
    return [&, damage] {
      Schedule schedule = make_schedule(flow, 2);
      damage(schedule);
      verify(flow, schedule);
    };
  };
  EXPECT_THAT(after([](Schedule& s) { s.waits[6].clear(); }), is_refused_for("step 6 may read tensor 5 too early"));
  EXPECT_THAT(after([](Schedule& s) { s.waits[1] = {4}; }), is_refused_for("waits for a later one"));
  EXPECT_THAT(after([](Schedule& s) { s.buffer_of[4] = 2; }), is_refused_for("step 4 may overwrite what step 2 uses"));
  EXPECT_THAT(after([](Schedule& s) { s.buffer_of[2] = 0; }), is_refused_for("tensor 0 is gone when step 4"));
  EXPECT_THAT(after([](Schedule& s) { s.buffer_of[1] = 0; }), is_refused_for("tensor 0 is gone when step 1"));
  EXPECT_THAT(after([](Schedule& s) { s.buffer_of[6] = 0; }), is_refused_for("holds an output and something else"));
  EXPECT_THAT(after([](Schedule& s) { s.buffer_bytes[0] = 99; }), is_refused_for("does not fit"));
}

}  // namespace
}  // namespace kernlap::graph
