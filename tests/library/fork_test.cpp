// What the child of a fork can do, whatever the parent's other threads were doing.
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <latch>
#include <thread>

#include "library/fixture.hpp"

namespace kernlap {
namespace {

/// Whether `body` gives true in a child. The alarm only ends a child that hangs.
bool succeeds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// Forks many times while other threads repeat `busy`. After its first call it must not allocate, because not every
/// sanitizer's allocator survives a fork.
void expect_children_to_succeed(const std::function<void()>& busy, const std::function<bool()>& body) {
  std::latch started(3);
  std::array<std::jthread, 3> others;
  for (std::jthread& other : others) {
    other = std::jthread([&](const std::stop_token& stop) {
      busy();
      started.count_down();
      while (!stop.stop_requested()) busy();
    });
  }
  started.wait();
  for (int child = 0; child < 600; ++child) ASSERT_TRUE(succeeds_in_child(body)) << "child " << child;
}

TEST(Fork, AChildMakesEventsWhileAnotherThreadWasMakingThem) {
  const auto make_events = [] {
    std::array<UserEvent, 100> events;
    for (UserEvent& event : events) event.set();  // One that is dropped unset allocates its reason.
    return events.back().event().state() == State::complete;
  };
  std::ignore = std::array<UserEvent, 1000>();  // Fills the pool.
  expect_children_to_succeed(make_events, make_events);
}

TEST(Fork, AChildUsesAnEventThatOtherThreadsWereUsing) {
  const Event shared = UserEvent::born_set().event();
  const auto use = [&] { return shared.intervals().duration.has_value(); };
  expect_children_to_succeed(use, use);
}

TEST(Fork, AChildDestroysASchedulerWhoseTaskWasRunning) {
  // Detaches its threads, so that only the base class waits for them.
  class Detaching final : public Scheduler {
   public:
    ~Detaching() override { close(); }
    unsigned thread_count() const override { return 1; }

   private:
    void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
      for (std::size_t index = 0; index < count; ++index) piece(index);
    }
    void post(std::function<void()> job) override { std::thread(std::move(job)).detach(); }
  };
  auto scheduler = std::make_unique<Detaching>();
  std::promise<void> running;
  std::promise<void> may_end;
  const Event task = scheduler->submit("long", [&] {
    running.set_value();
    may_end.get_future().wait();
  });
  running.get_future().wait();
  EXPECT_TRUE(succeeds_in_child([&] {
    scheduler.reset();
    return true;
  }));
  may_end.set_value();
  task.wait();
}

class ForkWithScheduler : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Scheduler> make() {
    return GetParam() == "inline" ? make_inline_scheduler() : make_tbb_scheduler(2);
  }
};

TEST_P(ForkWithScheduler, AChildRunsTasksOnItsParentsAndOnItsOwn) {
  std::unique_ptr<Scheduler> inherited = make();
  inherited->submit("starts the threads", [] {}).wait();
  EXPECT_TRUE(succeeds_in_child([&] {
    std::atomic<int> calls{0};
    const auto count = [&] { ++calls; };
    for (const auto& scheduler : std::array{std::move(inherited), make()}) {
      scheduler->submit("task", count).wait();
      scheduler->run("loop", {count, count});
    }
    return calls == 6;
  }));
}

INSTANTIATE_TEST_SUITE_P(Fork, ForkWithScheduler, testing::Values("inline", "tbb"),
                         [](const auto& instance) { return instance.param; });

TEST(Fork, AnInheritedTimerSaysSoAndCanBeStartedAgain) {
  const ScriptedClock clock;
  const FakeDevice fake;
  const auto timer = make_instrument("kernel_timer");
  timer->start();
  fake.launch("still running", 1s);
  EXPECT_TRUE(succeeds_in_child([&] {
    timer->stop();
    if (!testing::Matches(throws("before this process was forked"))([&] { timer->measurements(); })) return false;
    timer->start();
    timer->stop();
    return timer->measurements().empty();
  }));
  ScriptedClock::advance(1s);
}

}  // namespace
}  // namespace kernlap
