#include <barrier>
#include <future>
#include <thread>

#include "library/fixture.hpp"

namespace kernlap {
namespace {

TEST(Event, ByDefaultIsCompleteAndSoIsAnEmptyGroup) {
  for (const Event& event : {Event(), when_all({}), when_all({Event(), Event()}), UserEvent::born_set().event()}) {
    EXPECT_EQ(event.state(), State::complete);
    EXPECT_TRUE(event.wait_for(0ns));
    EXPECT_EQ(event.error(), "");
  }
}

TEST(Event, AWaitWithADeadlineEndsAndOneWithoutWakes) {
  UserEvent user;
  EXPECT_FALSE(user.event().wait_for(-1h));
  EXPECT_FALSE(user.event().wait_for(1ms));
  const std::jthread setter([&] { user.fail("why"); });
  EXPECT_TRUE(user.event().wait_for(std::chrono::nanoseconds::max()));
  EXPECT_THAT([&] { user.event().wait(); }, throws("why"));
}

TEST(Event, RacingHandlersRunOnceAndRacingSettersHaveOneWinner) {
  constexpr int kRounds = 2000;
  std::vector<UserEvent> users(kRounds);
  std::vector<std::vector<State>> seen(kRounds);
  std::barrier start(3);
  const auto each_round = [&](auto action) {
    return std::jthread([&, action] {
      for (int round = 0; round < kRounds; ++round) {
        start.arrive_and_wait();
        action(users[round], seen[round]);
      }
    });
  };
  {
    const std::array threads{each_round([](UserEvent& user, auto&) { user.set(); }),
                             each_round([](UserEvent& user, auto&) { user.fail("lost"); }),
                             each_round([](UserEvent& user, auto& log) {
                               user.event().on_done([&log](State state) { log.push_back(state); });
                             })};
  }
  for (int round = 0; round < kRounds; ++round) {
    const Event event = users[round].event();
    ASSERT_THAT(seen[round], ElementsAre(event.state()));
    ASSERT_EQ(event.error(), event.state() == State::failed ? "lost" : "");
  }
}

TEST(Event, AHandlerMayThrowAddAHandlerOrWaitForALaterOne) {
  UserEvent first;
  UserEvent second;
  std::string log;
  first.event().on_done([](State) { throw 1; });
  first.event().on_done([&](State) { first.event().on_done([&](State) { log += "added "; }); });
  first.event().on_done([&](State) {
    second.event().wait();
    log += "waited";
  });
  first.event().on_done([&](State) { second.set(); });
  first.set();
  EXPECT_EQ(log, "added waited");
}

TEST(Event, AHandlerMayWaitForAnEarlierOneThatIsItselfWaiting) {
  const FakeDevice fake;
  UserEvent gate;
  UserEvent first_done;
  const Event kernel = fake.launch("work", 40ms);
  std::atomic<int> finished{0};
  gate.event().on_done([&](State) {
    kernel.wait();
    first_done.set();
  });
  for (int i = 0; i < 20'000; ++i) {
    gate.event().on_done([&](State) {
      first_done.event().wait();
      ++finished;
    });
  }
  gate.set();
  EXPECT_EQ(finished, 20'000);
}

TEST(EventDeathTest, AStaticsDestructorMayWait) {
  struct Engine {
    FakeDevice fake;
    ~Engine() { std::_Exit(when_all({fake.launch("a", 5ms), fake.launch("b", 5ms)}).wait_for(60s) ? 7 : 1); }
  };
  const auto program = [] {
    static const Engine engine;
    engine.fake.launch("starts the completion thread", 20ms).wait_for(60s);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(program(), testing::ExitedWithCode(7), "");
}

TEST(Event, AHandlerOnTheCompletionThreadMayWaitForMoreDeviceWork) {
  const FakeDevice fake("callback_when_finished=0,needs_flush=1");
  std::promise<State> result;
  fake.launch("first", 20ms).on_done([&](State) {
    const Event more = when_all({fake.launch("second", 5ms), fake.launch("third", 5ms)});
    more.wait();
    fake.queue.finish();
    result.set_value(more.state());
  });
  EXPECT_EQ(result.get_future().get(), State::complete);
}

TEST(Event, AGroupWaitsForItsSlowestMemberAtAnyDepth) {
  UserEvent older;
  UserEvent newer;
  const Event group = when_all({when_all({older.event(), Event()}), newer.event()});
  int calls = 0;
  group.on_done([&](State) { ++calls; });
  newer.fail("newer");
  EXPECT_EQ(group.state(), State::pending);
  EXPECT_EQ(calls, 0);
  older.set();
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(group.error(), "newer");
}

TEST(Event, AChainOfAHundredThousandGroupsNeedsNoStack) {
  UserEvent root;
  Event chain = root.event();
  for (int i = 0; i < 100'000; ++i) chain = when_all({chain, root.event()});
  EXPECT_EQ(chain.state(), State::pending);
  root.set();
  EXPECT_EQ(chain.state(), State::complete);
  EXPECT_EQ(chain.intervals().duration, root.event().intervals().duration);
}

TEST(Event, AbandoningOrOverwritingTheOwnerFailsIt) {
  UserEvent user;
  const Event overwritten = user.event();
  user = UserEvent();
  for (const Event& event : {overwritten, UserEvent().event(), DeferredEvent().event()}) {
    EXPECT_THAT([&] { when_all({event, Event()}).wait(); }, throws("abandoned"));
  }
}

TEST(Event, PooledEventsAreDistinctAndOldHandlesKeepTheirAnswers) {
  const ScriptedClock clock;
  std::vector<Event> kept;
  for (int run = 1; run <= 3; ++run) {
    UserEvent dropped;
    UserEvent user;
    ScriptedClock::advance(run * 10ms);
    EXPECT_EQ(user.event().intervals().duration, std::nullopt);
    dropped.fail("dropped");
    EXPECT_EQ(user.event().state(), State::pending);
    user.set();
    kept.push_back(user.event());
  }
  for (int run = 1; run <= 3; ++run) EXPECT_EQ(kept[run - 1].intervals().duration, run * 10ms);
}

TEST(Event, AGroupsIntervalsAreTheUnionOfItsMembers) {
  const FakeDevice fake;
  const Event first = fake.stamped({0, 10, 20, 50});
  const auto stages = [](const Event& event) {
    const Intervals all = event.intervals();
    return std::array{all.submission, all.starting, all.executing, all.duration};
  };
  EXPECT_THAT(stages(first), ElementsAre(10ns, 10ns, 30ns, std::nullopt));
  EXPECT_THAT(stages(when_all({first, fake.stamped({5, 12, 30, 70}), first})),
              ElementsAre(12ns, 20ns, 50ns, std::nullopt));

  const std::array members{fake.stamped({0, 0, 20, 30}), fake.stamped({0, 0, 0, 10}), fake.stamped({0, 0, 5, 25})};
  std::array order{0, 1, 2};
  do {
    EXPECT_EQ(when_all({members[order[0]], when_all({members[order[1]], members[order[2]]})}).intervals().executing,
              30ns);
  } while (std::ranges::next_permutation(order).found);
}

TEST(Event, StampsThatCannotBeTrueGiveNoIntervals) {
  const FakeDevice fake;
  for (const std::array<cl_ulong, 4> stamps : {std::array<cl_ulong, 4>{}, {0, 1, 2, 3}, {10, 20, 40, 30}}) {
    EXPECT_EQ(fake.stamped(stamps).intervals().executing, std::nullopt);
  }
}

TEST(Event, CanBeHandedOutBeforeItsCommandExists) {
  const FakeDevice fake;
  DeferredEvent later;
  const Event early = later.event();
  std::promise<State> seen;
  early.on_done([&](State state) { seen.set_value(state); });
  EXPECT_THAT([&] { later.attach(when_all({early, Event()})); }, throws("waits for it"));
  later.attach(fake.launch("work", 3ms));
  later.fail("too late");
  EXPECT_EQ(seen.get_future().get(), State::complete);
  EXPECT_EQ(early.intervals().executing, 3ms);
}

TEST(Event, AnyEventGatesARawCommandWhichRunsEvenAfterAFailure) {
  const FakeDevice fake("pocl");
  UserEvent user;
  const Handle<cl_event> gate = when_all({user.event(), fake.launch("work")}).to_opencl(fake.device.context());
  cl_event wait = gate.get();
  cl_event raw = nullptr;
  ASSERT_EQ(clEnqueueMarkerWithWaitList(fake.queue.get(), 1, &wait, &raw), CL_SUCCESS);
  const Event marker = Event::adopt(raw);
  EXPECT_FALSE(marker.wait_for(5ms));
  user.fail("no matter");
  marker.wait();
  EXPECT_EQ(marker.to_opencl(fake.device.context()).get(), raw);
  EXPECT_THAT([] { Event::retain(nullptr); }, throws("null"));
}

TEST(Event, HandlersRunAfterEveryHandleAndTheDeviceAreDropped) {
  std::promise<State> seen;
  UserEvent gate;
  FakeDevice().launch("work", 10ms, {gate.event()}).on_done([&](State state) { seen.set_value(state); });
  gate.set();
  EXPECT_EQ(seen.get_future().get(), State::complete);
}

TEST(Event, NobodyPollsAnEventThatNobodyLooksAt) {
  const FakeDevice fake;
  const Event group = when_all({fake.launch("a", 1ms), fake.launch("b", 1ms)});
  std::this_thread::sleep_for(5ms);
  EXPECT_EQ(fake.counter("status_queries"), 0);
  EXPECT_EQ(group.state(), State::complete);
}

TEST(Event, HundredsOfHandlersMayWaitForALaterOne) {
  constexpr int kWaiting = 600;
  UserEvent gate;
  UserEvent release;
  std::atomic<int> finished{0};
  for (int i = 0; i < kWaiting; ++i) {
    gate.event().on_done([&](State) { finished += release.event().wait_for(120s) ? 1 : 0; });
  }
  gate.event().on_done([&](State) { release.set(); });
  gate.set();
  EXPECT_EQ(finished, kWaiting);
}

TEST(Event, AHandlersShortWaitsAddUp) {
  UserEvent gate;
  UserEvent release;
  bool released = false;
  gate.event().on_done([&](State) {
    for (int i = 0; i < 60'000 && !released; ++i) released = release.event().wait_for(1ms);
  });
  gate.event().on_done([&](State) { release.set(); });
  gate.set();
  EXPECT_TRUE(released);
}

TEST(Event, ACycleIsFoundBehindWhatEarlierSearchesSkipped) {
  std::array<DeferredEvent, 5> links;
  const Event all =
      when_all({links[0].event(), links[1].event(), links[2].event(), links[3].event(), links[4].event()});
  links[1].attach(when_all({links[0].event(), Event()}));
  links[2].attach(links[1].event());
  links[0].attach(when_all({links[3].event(), links[4].event()}));
  for (const int open : {3, 4}) EXPECT_THAT([&] { links[open].attach(links[2].event()); }, throws("waits for it"));
  links[3].attach(Event());
  EXPECT_THAT([&] { links[4].attach(links[2].event()); }, throws("waits for it"));
  links[4].attach(Event());
  EXPECT_EQ(all.state(), State::complete);
}

TEST(Event, AHandlerRunsWhenOlderCommandsOfItsQueueWereWatchedLast) {
  const ScriptedClock clock;
  const FakeDevice fake;
  std::vector<Handle<cl_event>> commands(100);
  for (auto& command : commands) command = fake.launch("work", 1ms).to_opencl(fake.device.context());
  std::promise<void> oldest_done;
  for (std::size_t i = commands.size(); i-- > 0;) {
    Event::retain(commands[i].get()).on_done([&oldest_done, i](State) {
      if (i == 0) oldest_done.set_value();
    });
    ScriptedClock::advance(1ns);
  }
  ScriptedClock::advance(1ms);
  EXPECT_EQ(oldest_done.get_future().wait_for(60s), std::future_status::ready);
  ScriptedClock::advance(1s);
}

}  // namespace
}  // namespace kernlap
