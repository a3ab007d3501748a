#include <sys/mman.h>
#include <sys/resource.h>

#include <cstring>

#include "library/fixture.hpp"
#include "library/thread_pool.hpp"

namespace kernlap {
namespace {

std::unique_ptr<Instrument> started(std::string_view name) {
  auto instrument = make_instrument(name);
  instrument->start();
  return instrument;
}

TEST(Instrument, MisuseNamesItsCause) {
  EXPECT_THAT([] { make_instrument("stopwatch"); }, throws("unknown instrument 'stopwatch'. Choose from kernel_timer"));
  EXPECT_THAT([] { make_instrument("wall_clock")->stop(); }, throws("stopped before it was started"));
  EXPECT_THAT([] { started("kernel_timer")->start(); }, throws("started twice"));
  EXPECT_THAT([] { started("kernel_timer")->measurements(); }, throws("still running"));
  EXPECT_THAT(readings(*make_instrument("kernel_timer")), ElementsAre());
}

TEST(KernelTimer, SeesRawLaunchesOnAnOlderQueueWithoutProfilingAndWaitsForThem) {
  const FakeDevice fake("needs_flush=1");
  const auto queue =
      Handle<cl_command_queue>::adopt(clCreateCommandQueue(fake.device.context(), fake.device.get(), 0, nullptr));
  const Kernel kernel(fake.device.build(""), "raw");
  const auto launch = [&](cl_ulong duration) {
    const std::array<std::size_t, 2> size{4, 2};
    clSetKernelArg(kernel.get(), 0, sizeof duration, &duration);
    clEnqueueNDRangeKernel(queue.get(), kernel.get(), 2, nullptr, size.data(), nullptr, 0, nullptr, nullptr);
  };
  const Scope outer(std::string(100, 'o'));
  launch(1);
  const auto timer = started("kernel_timer");
  launch(10'000'000);
  {
    const Scope inner("inner");
    launch(3);
  }
  launch(4);
  timer->stop();
  launch(5);
  const std::string path(100, 'o');
  EXPECT_THAT(readings(*timer),
              ElementsAre(path + "/raw [4x2; auto] #0=10000000 ns", path + "/inner/raw [4x2; auto] #0=3 ns",
                          path + "/raw [4x2; auto] #1=4 ns"));
}

TEST(KernelTimer, KnowsANameOfAnyLengthFromBeforeItStarted) {
  const FakeDevice fake;
  for (std::string name = "a"; name.size() < 100; name += static_cast<char>('a' + name.size() % 26)) {
    const Scope scope{std::string(name)};
    const auto timer = started("kernel_timer");
    fake.launch("k");
    timer->stop();
    EXPECT_EQ(timer->measurements().at(0).name, name + "/k [64; 8] #0");
  }
}

TEST(KernelTimer, CallsAScopeWithoutANameWhatReportsCallAnAnnotationWithoutOne) {
  const FakeDevice fake;
  const auto timer = started("kernel_timer");
  const Scope nameless("");
  fake.launch("k", 1ns);
  timer->stop();
  EXPECT_THAT(readings(*timer), ElementsAre("(unnamed)/k [64; 8] #0=1 ns"));
}

TEST(KernelTimer, GivesTimestampsOnTheHostsClock) {
  const ScriptedClock clock;
  const FakeDevice fake("clock=host");
  const auto timer = started("kernel_timestamps");
  fake.launch("a", 100ns);
  ScriptedClock::advance(30ns);
  fake.launch("b", 50ns);
  ScriptedClock::advance(1us);
  timer->stop();
  std::vector<double> times;
  for (const Measurement& measurement : timer->measurements())
    times.push_back(measurement.value.value() - ScriptedClock::kStart);
  EXPECT_THAT(times, ElementsAre(0, 0, 0, 100, 30, 30, 100, 150));
  EXPECT_EQ(timer->measurements().at(6).name, "b [64; 8] #0 start");
}

TEST(KernelTimer, SaysWhyATimeIsUnavailable) {
  const FakeDevice fake("rusticl");
  const auto timer = started("kernel_timer");
  fake.launch("a", 100ns);
  timer->stop();
  EXPECT_THAT(readings(*timer), ElementsAre("a [64; 8] #0=unavailable ns"));
  EXPECT_EQ(timer->header(), (Header{{"a", {{"unavailable because", "the driver's timestamps are zero"}}}}));
}

TEST(KernelTimer, SaysWhyItSawNoKernel) {
  const FakeDevice fake;
  const auto cause = [](const std::function<void()>& work) {
    const auto timer = started("kernel_timer");
    work();
    timer->stop();
    return timer->header()["kernel_timer"]["saw no kernel"];
  };
  EXPECT_THAT(cause([] {}), HasSubstr("dlopen"));
  const Kernel kernel(fake.device.build(""), "idle");
  EXPECT_EQ(cause([] {}), "none was enqueued between start and stop");
  UserEvent gate;
  EXPECT_THAT(cause([&] { fake.launch("held", 0ns, {gate.event()}); }), HasSubstr("still waiting for a dependency"));
  EXPECT_THAT(cause([&] { gate.fail("no input"); }), HasSubstr("skipped after a failure"));
  EXPECT_EQ(cause([] {}), "none was enqueued between start and stop");
}

TEST(SchedulerTimer, SaysThatItSawNoTask) {
  const auto timer = started("scheduler_timer");
  timer->stop();
  EXPECT_THAT(timer->header()["scheduler_timer"]["saw no task"], HasSubstr("attached scheduler"));
}

TEST(KernelTimer, TimersOverlapAndStopInAnyOrder) {
  const FakeDevice fake;
  const auto first = started("kernel_timer");
  fake.launch("a", 1ns);
  const auto second = started("kernel_timer");
  fake.launch("b", 2ns);
  first->stop();
  fake.launch("c", 3ns);
  second->stop();
  EXPECT_THAT(readings(*second), ElementsAre("b [64; 8] #0=2 ns", "c [64; 8] #0=3 ns"));
  EXPECT_THAT(readings(*first), ElementsAre("a [64; 8] #0=1 ns", "b [64; 8] #0=2 ns"));
  first->start();
  first->stop();
  EXPECT_THAT(readings(*first), ElementsAre());
}

TEST(SchedulerTimer, TimesAnOutsideSchedulerOnlyWhileItIsAttached) {
  const ScriptedClock clock;
  ThreadPool pool;
  const auto durations = started("scheduler_timer");
  const auto timestamps = started("scheduler_timestamps");
  const auto work = [&](const char* tag, std::chrono::nanoseconds time) {
    pool.run(tag, {[=] { ScriptedClock::advance(time); }});
  };
  {
    Scope layer("conv1");
    layer.set("input", "1x3x8x8").set("method", "direct").set("method", "winograd");
    work("gemm", 10ns);
    pool.detach();
    work("gemm", 100ns);
    pool.attach();
    work("gemm", 20ns);
  }
  work("softmax", 5ns);
  timestamps->stop();
  durations->stop();
  Scope("conv1").set("method", "of a later run");
  EXPECT_THAT(readings(*durations), ElementsAre("conv1/gemm #0=10 ns", "conv1/gemm #1=20 ns", "softmax #0=5 ns"));
  EXPECT_THAT(readings(*timestamps), ElementsAre("conv1/gemm #0 start=1000000000 ns", "conv1/gemm #0 end=1000000010 ns",
                                                 "conv1/gemm #1 start=1000000110 ns", "conv1/gemm #1 end=1000000130 ns",
                                                 "softmax #0 start=1000000130 ns", "softmax #0 end=1000000135 ns"));
  EXPECT_EQ(durations->header(), (Header{{"conv1", {{"input", "1x3x8x8"}, {"method", "winograd"}}}}));
}

TEST(MemoryMeter, CountsItsOwnStretchAndLeavesReferenceCountsAlone) {
  const FakeDevice fake;
  Buffer older = fake.device.allocate(5000);
  const auto meter = started("opencl_memory");
  const Buffer kept = fake.device.allocate(100);
  older = {};
  fake.device.allocate(1000);
  fake.device.allocate(10);
  meter->stop();
  EXPECT_THAT(readings(*meter),
              ElementsAre("allocations=3 objects", "allocated=1110 bytes", "peak=1100 bytes", "leaked=100 bytes"));
  cl_uint references = 0;
  clGetMemObjectInfo(kept.get(), CL_MEM_REFERENCE_COUNT, sizeof references, &references, nullptr);
  EXPECT_EQ(references, 1);
}

TEST(CpuCounters, CountOtherThreadsOrSayWhyNot) {
  constexpr std::size_t kSize = 1 << 20;
  const auto counters = started("cpu_counters");
  std::jthread([] {
    void* pages = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memset(pages, 1, kSize);
    std::this_thread::sleep_for(1ms);
  }).join();
  counters->stop();
  ASSERT_EQ(counters->measurements().size(), 4);
  for (const auto& [name, value, unit] : counters->measurements()) {
    EXPECT_NE(value.has_value(), counters->header().contains(name));
    EXPECT_GE(value.value_or(1e9), name == "page faults" ? 16 : 1) << name;
  }
}

TEST(CpuCounters, ThatCannotBeOpenedAreUnavailableAndNotZero) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const int next_descriptor = dup(0);
  close(next_descriptor);
  const rlimit room_for_one{static_cast<rlim_t>(next_descriptor) + 1, limit.rlim_max};
  const auto counters = make_instrument("cpu_counters");
  counters->start();  // A sanitizer needs descriptors of its own the first time that it meets a type.
  counters->stop();
  setrlimit(RLIMIT_NOFILE, &room_for_one);
  counters->start();
  setrlimit(RLIMIT_NOFILE, &limit);
  counters->stop();
  EXPECT_THAT(readings(*counters), testing::Contains("context switches=unavailable switches"));
}

}  // namespace
}  // namespace kernlap
