#include <atomic>
#include <set>

#include "library/fixture.hpp"
#include "library/thread_pool.hpp"

namespace kernlap {
namespace {

using testing::Pair;

class EachScheduler : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Scheduler> make() {
    if (GetParam() == "outside") return std::make_unique<ThreadPool>();
    return GetParam() == "inline" ? make_inline_scheduler() : make_tbb_scheduler(3);
  }

  std::set<std::pair<std::size_t, std::size_t>> pieces(std::size_t count, Split split) {
    std::mutex mutex;
    std::set<std::pair<std::size_t, std::size_t>> result;
    const auto note = [&](std::size_t begin, std::size_t end) {
      const std::lock_guard lock(mutex);
      EXPECT_TRUE(result.emplace(begin, end).second);
    };
    scheduler->parallel_for("loop", count, note, split);
    return result;
  }

  std::unique_ptr<Scheduler> scheduler = make();
};

TEST_P(EachScheduler, SplitsARangeEvenlyOrByGrains) {
  if (scheduler->thread_count() == 3) {
    EXPECT_THAT(pieces(10, Split::even()), ElementsAre(Pair(0, 4), Pair(4, 7), Pair(7, 10)));
  } else {
    EXPECT_THAT(pieces(10, Split::even()), ElementsAre(Pair(0, 10)));
  }
  EXPECT_THAT(pieces(7, Split::dynamic(2)), ElementsAre(Pair(0, 2), Pair(2, 4), Pair(4, 6), Pair(6, 7)));
  EXPECT_THAT(pieces(1, Split::even()), ElementsAre(Pair(0, 1)));
  EXPECT_THAT(pieces(0, Split::even()), ElementsAre());
}

TEST_P(EachScheduler, RunsLoopsSideBySideAndNested) {
  std::atomic<std::size_t> total{0};
  const auto nested = [&] {
    const auto inner = [&](std::size_t begin, std::size_t end) { total += end - begin; };
    scheduler->parallel_for(
        "outer", 20, [&](auto...) { scheduler->parallel_for("inner", 50, inner); }, Split::dynamic());
  };
  {
    const std::jthread other(nested);
    const Event task = scheduler->submit("task", nested);
    nested();
    task.wait();
  }
  EXPECT_EQ(total, 3000);
}

TEST_P(EachScheduler, JoinsRethrowsAndKeepsTheRecord) {
  const auto timer = make_instrument("scheduler_timer");
  std::atomic<int> running{0};
  const auto slow = [&] {
    ++running;
    std::this_thread::sleep_for(5ms);
    --running;
  };
  timer->start();
  EXPECT_THAT([&] { scheduler->run("tag", {slow, [] { throw Error("broken"); }, slow}); }, throws("broken"));
  EXPECT_EQ(running, 0);
  EXPECT_THAT([&] { scheduler->submit("job", [] { throw Error("broken"); }).wait(); },
              throws("task 'job' failed: broken"));
  timer->stop();
  EXPECT_THAT(readings(*timer), ElementsAre(HasSubstr("tag #0="), HasSubstr("job #0=")));
}

TEST_P(EachScheduler, JoinsHostAndDeviceWorkInOneGraphInTheCallersScope) {
  const FakeDevice fake;
  const auto timer = make_instrument("kernel_timer");
  timer->start();
  UserEvent gate;
  Event last;
  {
    const Scope layer("layer");
    scheduler->run("tag", {[&] { fake.launch("a", 1ns); }, [] {}});
    const Event task = scheduler->submit("task", [&] { fake.launch_on(Queue(fake.device), "b", 2ns); },
                                         {gate.event(), fake.launch("c", 3ns)});
    last = fake.launch("d", 4ns, {task});
  }
  const Scope unrelated("unrelated");
  gate.set();
  last.wait();
  timer->stop();
  EXPECT_THAT(readings(*timer), ElementsAre("layer/a [64; 8] #0=1 ns", "layer/c [64; 8] #0=3 ns",
                                            "layer/b [64; 8] #0=2 ns", "layer/d [64; 8] #0=4 ns"));
}

TEST_P(EachScheduler, SkipsATaskWhoseDependencyFailsOrWhoseSchedulerIsGone) {
  UserEvent gate;
  const auto never = [] { ADD_FAILURE(); };
  const Event abandoned = UserEvent().event();
  EXPECT_THAT(scheduler->submit("task", never, {abandoned}).error(), HasSubstr("abandoned"));
  const Event orphan = scheduler->submit("task", never, {gate.event()});
  scheduler.reset();
  gate.set();
  EXPECT_THAT(orphan.error(), HasSubstr("scheduler was destroyed"));
}

TEST(Scheduler, MayBeOwnedByItsOwnTask) {
  UserEvent gate;
  std::shared_ptr<Scheduler> scheduler = make_inline_scheduler();
  const std::weak_ptr<Scheduler> observer = scheduler;
  const Event task = scheduler->submit("task", [scheduler] {}, {gate.event()});
  scheduler.reset();
  gate.set();
  EXPECT_EQ(task.state(), State::complete);
  EXPECT_TRUE(observer.expired());
}

INSTANTIATE_TEST_SUITE_P(, EachScheduler, testing::Values("inline", "tbb", "outside"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace kernlap
