// The library's work grows in proportion to its input. Steps are counted as allocations, of which a walk over events
// makes one for each, and as questions to the driver. This is a program of its own because it replaces operator new.
#include <cstdlib>
#include <future>
#include <new>

#include "library/fixture.hpp"

namespace {
constinit thread_local std::size_t allocations = 0;
}

#pragma GCC visibility push(default)
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
void* operator new(std::size_t size) {
  void* memory = operator new(size, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#pragma GCC visibility pop

namespace kernlap {
namespace {

template <class Owner>
std::vector<Event> events_of(const std::vector<Owner>& owners) {
  std::vector<Event> events(owners.size());
  std::ranges::transform(owners, events.begin(), &Owner::event);
  return events;
}

struct Growth : testing::Test {
  /// Four times the size may take five times the steps. Quadratic work takes sixteen.
  void expect_linear(const std::function<void(std::size_t size)>& work) const {
    const auto steps = [&](std::size_t size) {
      const std::size_t before = allocations;
      work(size);
      const std::size_t made = allocations - before;
      ScriptedClock::advance(1h);
      fake.queue.finish();
      return made;
    };
    const std::size_t small = steps(250);
    EXPECT_GE(small, 250U);
    EXPECT_LE(steps(1000), 5 * small);
  }

  /// With a `duration`, it stays pending while the clock stands still.
  Event launch(const Queue::Events& after, std::chrono::nanoseconds duration = 0ns) const {
    return fake.queue.launch(kernel, {.global = {1}}, {duration.count()}, after);
  }

  const ScriptedClock clock;
  const FakeDevice fake;
  const Kernel kernel{fake.device.build(""), "work"};
};

TEST_F(Growth, IsLinearForACommandBehindManyHostEventsInEitherOrder) {
  for (const bool as_group : {false, true}) {
    for (const bool backwards : {false, true}) {
      expect_linear([&](std::size_t size) {
        std::vector<UserEvent> owners(size);
        const Event command = launch(as_group ? Queue::Events{when_all(events_of(owners))} : events_of(owners));
        if (backwards) std::ranges::reverse(owners);
        for (UserEvent& owner : owners) owner.set();
        EXPECT_EQ(command.state(), State::complete);
      });
    }
  }
}

TEST_F(Growth, IsLinearForManyCommandsBehindOneGroupOfHostEvents) {
  expect_linear([&](std::size_t size) {
    std::vector<UserEvent> owners(size);
    const Event group = when_all(events_of(owners));
    for (std::size_t i = 0; i < size; ++i) launch({group});
    for (UserEvent& owner : owners) owner.set();
  });
}

TEST_F(Growth, IsLinearForManyCommandsBehindOneGroupOfCommands) {
  expect_linear([&](std::size_t size) {
    std::vector<Event> commands(size);
    std::ranges::generate(commands, [&] { return launch({}, 1ms); });
    const Event group = when_all(commands);
    for (std::size_t i = 0; i < size; ++i) launch({group});
  });
}

TEST_F(Growth, IsLinearForCommandsThatEachExtendAChainOfGroups) {
  expect_linear([&](std::size_t size) {
    Event chain;
    for (std::size_t i = 0; i < size; ++i) chain = when_all({chain, launch({chain}, 1ms)});
  });
}

TEST_F(Growth, IsLinearForAWaitListOfGroupsThatShareTheirParts) {
  expect_linear([&](std::size_t size) {
    std::vector<Event> links{launch({}, 1ms)};
    while (links.size() < size) links.push_back(when_all({links.back(), launch({}, 1ms)}));
    launch(links);
  });
}

TEST_F(Growth, IsLinearForAChainOfDeferredEventsAndForTheirIntervals) {
  for (const bool are_grouped : {false, true}) {
    expect_linear([&](std::size_t size) {
      std::vector<DeferredEvent> links(size);
      const Event all = are_grouped ? when_all(events_of(links)) : Event();
      for (std::size_t i = 1; i < size; ++i) links[i].attach(links[i - 1].event());
      EXPECT_THAT([&] { links.front().attach(links.back().event()); }, throws("waits for it"));
      links.front().attach(launch({}, 5ns));
      ScriptedClock::advance(5ns);
      for (const DeferredEvent& link : links) EXPECT_EQ(link.event().intervals().executing, 5ns);
    });
  }
}

TEST_F(Growth, IsLinearForAScopeWithManyKeysAndManyKernelsAndTasks) {
  const auto scheduler = make_inline_scheduler();
  expect_linear([&](std::size_t size) {
    const auto layer = [&] {
      Scope scope("layer");
      for (std::size_t i = 0; i < size; ++i) {
        scope.set(std::to_string(i), "value");
        launch({});
        scheduler->run("task", {[] {}});
      }
    };
    EXPECT_EQ(Profiler({"kernel_timer", "scheduler_timer"}).run(layer, 1, 0).header.at("layer").size(), size);
  });
}

TEST_F(Growth, IsLinearForWatchingAQueueWhoseCommandsEndOneByOne) {
  constexpr int kCommands = 1000;
  // Each handler lets the next command end, so each round of polling finds exactly one done.
  std::promise<void> all_done;
  long before = 0;
  for (int i = 1; i <= kCommands; ++i) {
    launch({}, 1ms).on_done([&, i](State) {
      if (i == 1) before = fake.counter("status_queries");
      i < kCommands ? ScriptedClock::advance(1ms) : all_done.set_value();
    });
  }
  ScriptedClock::advance(1ms);
  all_done.get_future().wait();
  EXPECT_LT(fake.counter("status_queries") - before, 40 * kCommands);
}

}  // namespace
}  // namespace kernlap
