#include "kernlap/kernlap.h"
#include "library/fixture.hpp"

namespace kernlap {
namespace {

using Owned = std::unique_ptr<kernlap_event, decltype([](kernlap_event* event) { kernlap_event_release(event); })>;

TEST(CApi, EventsWaitFailAndGiveIntervals) {
  const FakeDevice fake;
  const Owned device(kernlap_event_from_opencl(fake.stamped({0, 10, 25, 50}).to_opencl(fake.device.context()).get()));
  const Owned user(kernlap_event_create());
  const std::array members{device.get(), user.get()};
  const Owned group(kernlap_event_when_all(members.data(), members.size()));
  kernlap_status seen = KERNLAP_PENDING;
  kernlap_event_on_done(
      group.get(), [](kernlap_status outcome, void* data) { *static_cast<kernlap_status*>(data) = outcome; }, &seen);
  const Event mirror = Event::adopt(kernlap_event_to_opencl(group.get(), fake.device.context()));
  EXPECT_EQ(kernlap_event_wait_for(group.get(), 1000), KERNLAP_PENDING);
  EXPECT_EQ(mirror.state(), State::pending);

  EXPECT_EQ(kernlap_event_fail(user.get(), "why"), KERNLAP_OK);
  EXPECT_EQ(kernlap_event_wait(group.get()), KERNLAP_FAILED);
  EXPECT_STREQ(kernlap_last_error(), "why");
  EXPECT_EQ(seen, KERNLAP_FAILED);
  EXPECT_EQ(mirror.state(), State::complete);

  std::int64_t time = 0;
  EXPECT_EQ(kernlap_event_interval(device.get(), KERNLAP_INTERVAL_STARTING, &time), KERNLAP_OK);
  EXPECT_EQ(kernlap_event_interval(device.get(), KERNLAP_INTERVAL_DURATION, &time), KERNLAP_UNAVAILABLE);
  EXPECT_EQ(time, 15);
}

TEST(CApi, MisuseIsAnErrorWithAMessage) {
  EXPECT_EQ(kernlap_scope_end(), KERNLAP_ERROR);
  EXPECT_THAT(kernlap_last_error(), HasSubstr("no scope is open"));
  EXPECT_EQ(kernlap_event_wait(nullptr), KERNLAP_ERROR);
  EXPECT_EQ(kernlap_event_from_opencl(nullptr), nullptr);
  EXPECT_EQ(kernlap_event_set(Owned(kernlap_event_when_all(nullptr, 0)).get()), KERNLAP_ERROR);
  EXPECT_THAT(kernlap_last_error(), HasSubstr("only an event from kernlap_event_create"));
}

TEST(CApi, ScopesNestWithThoseOfCxx) {
  const FakeDevice fake;
  const auto timer = make_instrument("kernel_timer");
  timer->start();
  const Scope outer("outer");
  kernlap_scope_begin("inner");
  kernlap_scope_set("layout", "NCHW");
  fake.launch("a", 1ns);
  kernlap_scope_end();
  fake.launch("b", 2ns);
  timer->stop();
  EXPECT_THAT(readings(*timer), ElementsAre("outer/inner/a [64; 8] #0=1 ns", "outer/b [64; 8] #0=2 ns"));
  EXPECT_EQ(timer->header(), (Header{{"outer/inner", {{"layout", "NCHW"}}}}));
}

}  // namespace
}  // namespace kernlap
