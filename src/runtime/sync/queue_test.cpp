#include <future>
#include <random>
#include <thread>

#include "library/fixture.hpp"

namespace kernlap {
namespace {

TEST(Device, IsChosenByIndexOrNameAndBuildsEachProgramOnce) {
  const FakeDevice fake("devices=2");
  EXPECT_EQ(Device::select().info().name, "Fake device 0");
  EXPECT_EQ(Device::select("1").info().name, "Fake device 1");
  EXPECT_EQ(Device::select("DEVICE 1").get(), list_devices().at(1).id);
  EXPECT_THAT([] { Device::select("2"); }, throws("Choose from 0: Fake device 0 (Fake), 1: "));
  EXPECT_EQ(fake.device.build("a").get(), fake.device.build("a").get());
  EXPECT_NE(fake.device.build("a").get(), fake.device.build("a", "-DX").get());
  EXPECT_THAT([&] { fake.device.build("a", "-bad-option"); }, throws("CL_INVALID_BUILD_OPTIONS"));
  EXPECT_THAT([&] { fake.device.allocate(0); }, throws("allocate 0 bytes"));
}

TEST(Queue, HoldsAGatedCommandAndThoseBehindItWithTheirOwnArguments) {
  const FakeDevice fake("needs_flush=1");
  const Kernel kernel(fake.device.build(""), "work");
  UserEvent gate;
  const Event first = fake.queue.launch(kernel, {{1}}, {cl_ulong{100}}, {gate.event()});
  const Event second = fake.queue.launch(kernel, {{1}}, {cl_ulong{200}});
  EXPECT_FALSE(second.wait_for(2ms));
  EXPECT_EQ(fake.counter("most_events"), 0);
  gate.set();
  fake.queue.finish();
  EXPECT_EQ(first.intervals().executing, 100ns);
  EXPECT_EQ(second.intervals().executing, 200ns);
}

TEST(Queue, AFailedGateStopsEverythingUntilFinishReportsIt) {
  const FakeDevice fake("pocl");
  UserEvent gate;
  const Event gated = fake.launch("gated", 0ns, {gate.event()});
  const Event behind = fake.launch("behind");
  gate.fail("no input");
  for (const Event& event : {gated, behind, fake.launch("later")}) EXPECT_EQ(event.error(), "no input");
  EXPECT_EQ(fake.counter("most_events"), 0);
  EXPECT_THAT([&] { fake.queue.finish(); }, throws("no input"));
  fake.launch("again").wait();
}

TEST(Queue, AFailedCommandReachesWaitersHandlersAndDependentsByName) {
  const FakeDevice fake("pocl");
  const Queue other(fake.device);
  fake.launch("slow", 30ms);
  const Event failed = fake.launch("fail");
  const Event early = fake.launch_on(other, "early", 0ns, {failed});
  std::promise<State> seen;
  early.on_done([&](State state) { seen.set_value(state); });
  EXPECT_EQ(seen.get_future().get(), State::failed);
  for (const Event& event : {failed, early, fake.launch_on(other, "late", 0ns, {failed})}) {
    EXPECT_THAT([&] { event.wait(); }, throws("fail failed: CL_OUT_OF_RESOURCES"));
  }
}

TEST(Queue, ARefusedCommandFailsItsEvent) {
  const FakeDevice fake;
  EXPECT_THAT([&] { fake.queue.launch(Kernel(fake.device.build(""), "k"), {{1, 2}, {1}}, {}); }, throws("range of k"));
  EXPECT_EQ(fake.queue.enqueue("mine", [](auto...) { return CL_INVALID_VALUE; }).error(),
            "cannot enqueue mine: CL_INVALID_VALUE (-30)");
  EXPECT_THAT([&] { fake.queue.finish(); }, throws("mine"));
}

TEST(Queue, WaitsOnTheHostForAnotherContextAndInTheDriverForItsOwn) {
  const FakeDevice fake;
  const FakeDevice foreign;
  const ScriptedClock clock;
  const Event near = fake.launch("near", 5ms);
  const Event far = foreign.launch("far", 5ms);
  const Queue second(fake.device);
  fake.launch_on(second, "after near", 0ns, {when_all({near, Event()})});
  EXPECT_EQ(fake.counter("most_events"), 3);
  const Event bridged = fake.launch_on(second, "after far", 0ns, {far});
  EXPECT_EQ(fake.counter("most_events"), 3);
  ScriptedClock::advance(5ms);
  bridged.wait();
}

TEST(Queue, FinishWaitsEvenWhereTheDriverReturnsEarly) {
  const FakeDevice fake("rusticl");
  const Event event = fake.launch("work", 20ms);
  clFlush(fake.queue.get());
  Queue::retain(fake.queue.get()).finish();
  EXPECT_EQ(event.state(), State::complete);
}

TEST(Queue, AHeldCommandFailsAsSoonAsAnyOfItsGatesDoes) {
  const FakeDevice fake;
  std::array<UserEvent, 3> gates;
  const Event gated = fake.launch("gated", 0ns, {gates[0].event(), gates[1].event(), gates[2].event()});
  gates[1].fail("the second");
  EXPECT_EQ(gated.error(), "the second");
}

TEST(Queue, EveryCommandBehindALargeGroupWaitsForItAndGetsItsFailure) {
  const ScriptedClock clock;
  const FakeDevice fake;
  const Queue other(fake.device);
  std::vector<Event> members(100);
  for (Event& member : members) member = fake.launch(&member == &members.back() ? "fail" : "work", 1ms);
  const Event group = when_all(members);
  const std::array behind{fake.launch_on(other, "first", 0ns, {group}), fake.launch_on(other, "second", 0ns, {group})};
  ScriptedClock::advance(99ms - 1ns);
  for (const Event& event : behind) EXPECT_EQ(event.state(), State::pending);
  ScriptedClock::advance(1ns);  // A command that fails takes no time.
  for (const Event& event : behind) EXPECT_THAT(event.error(), HasSubstr("fail failed"));
}

/// A random graph of every kind of event, with a plain model of it: a node fails if it or any part of it is a fault.
class RandomGraph {
 public:
  RandomGraph(const FakeDevice& fake, Scheduler& scheduler, unsigned seed) : random_(seed), nodes_(40) {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      Node& node = nodes_[index];
      const unsigned kind = index < 3 ? 0 : below(5);
      std::vector<Event> parts;
      for (unsigned n = kind == 0 ? 0 : below(4); n > 0; --n) {
        const Node& part = nodes_[below(index)];
        parts.push_back(part.event);
        node.skipped |= part.fails();
        node.parts.push_back(&part);
      }
      node.fault = kind != 1 && kind != 2 && below(12) == 0;
      build(node, kind, parts, fake, scheduler);
      if (below(2) == 0) watch(node);
    }
  }

  void resolve_and_check() {
    std::ranges::shuffle(actions_, random_);
    {
      const auto every_other = [&](std::size_t first) {
        for (std::size_t i = first; i < actions_.size(); i += 2) actions_[i]();
      };
      const std::jthread helper(every_other, 1);
      every_other(0);
    }
    for (Node& node : nodes_) {
      ASSERT_TRUE(node.event.wait_for(60s));
      EXPECT_EQ(node.event.state(), node.fails() ? State::failed : State::complete);
      EXPECT_EQ(node.event.error().find("fail") != std::string::npos, node.fails()) << node.event.error();
      EXPECT_EQ(node.runs, node.is_task && !node.skipped ? 1 : 0);
      if (node.seen) {
        EXPECT_EQ(node.seen->get_future().get(), node.event.state());
      }
    }
  }

 private:
  struct Node {
    Event event;
    std::vector<const Node*> parts;
    bool fault = false;
    bool skipped = false;
    bool is_task = false;
    int runs = 0;
    std::shared_ptr<std::promise<State>> seen;

    bool fails() const { return fault || skipped; }
  };

  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

  static void watch(Node& node) {
    node.seen = std::make_shared<std::promise<State>>();
    node.event.on_done([seen = node.seen](State state) { EXPECT_NO_THROW(seen->set_value(state)); });
  }

  void build(Node& node, unsigned kind, const std::vector<Event>& parts, const FakeDevice& fake, Scheduler& scheduler) {
    if (kind == 0) {
      auto user = std::make_shared<UserEvent>();
      node.event = user->event();
      actions_.emplace_back([user, &node] { node.fault ? user->fail("failed by hand") : user->set(); });
    } else if (kind == 1) {
      node.event = when_all(parts);
    } else if (kind == 2) {
      auto deferred = std::make_shared<DeferredEvent>();
      node.event = deferred->event();
      actions_.emplace_back([deferred, parts] { deferred->attach(when_all(parts)); });
    } else if (kind == 3) {
      node.event = fake.launch_on(Queue(fake.device), node.fault ? "fail" : "work", below(200) * 1us, parts);
    } else {
      node.is_task = true;
      const auto task = [&node] {
        ++node.runs;
        for (const Node* part : node.parts) EXPECT_EQ(part->event.state(), State::complete);
        if (node.fault) throw Error("thrown");
      };
      node.event = scheduler.submit("task", task, parts);
    }
  }

  std::mt19937 random_;
  std::vector<Node> nodes_;
  std::vector<std::function<void()>> actions_;
};

TEST(Queue, RandomGraphsAgreeWithAPlainModel) {
  const FakeDevice fake("nvidia,needs_flush=1");
  const auto scheduler = make_inline_scheduler();
  for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph(fake, *scheduler, seed).resolve_and_check();
  }
}

}  // namespace
}  // namespace kernlap
