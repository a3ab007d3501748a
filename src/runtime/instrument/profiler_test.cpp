#include <future>

#include "library/fixture.hpp"

namespace kernlap {
namespace {

/// A user's instrument, which logs its hooks.
class Logger final : public Instrument {
 public:
  Logger(std::string name, std::string& log) : name_(std::move(name)), log_(log) {}
  std::string name() const override { return name_; }
  void begin_run() override { log_ += '[' + name_; }
  void end_run() override { log_ += name_ + ']'; }
  void start() override { log_ += '(' + name_; }
  void stop() override { log_ += name_ + ')'; }
  std::vector<Measurement> measurements() const override {
    return {{"spins", 2'500'000, "cycles"}, {"absent", {}, "cycles"}};
  }

 private:
  std::string name_;
  std::string& log_;
};

TEST(Profiler, DropsTheWarmUpAndStopsInReverseEvenAfterAnException) {
  std::string log;
  Profiler profiler;
  profiler.add(std::make_unique<Logger>("a", log)).add(std::make_unique<Logger>("b", log));
  profiler.run([&] { log += '.'; }, 2);
  EXPECT_EQ(std::exchange(log, ""), "[a[b.(a(b.b)a)(a(b.b)a)b]a]");
  EXPECT_THAT([&] { profiler.run([] { throw Error("broken"); }, 2, 0); }, throws("broken"));
  EXPECT_EQ(log, "[a[b(a(bb)a)b]a]");
  EXPECT_THAT([] { Profiler({"wall_clock", "wall_clock"}); }, throws("already has an instrument named 'wall_clock'"));
}

TEST(Profiler, HasExactStatistics) {
  const ScriptedClock clock;
  const std::array times{999ns, 10ns, 60ns, 20ns, 30ns};
  const Profile profile =
      Profiler({"wall_clock"}).run([next = times.begin()]() mutable { ScriptedClock::advance(*next++); }, 4);
  const Statistics figures = profile.at("wall_clock/elapsed").statistics().value();
  EXPECT_THAT((std::array{figures.min, figures.max, figures.mean, figures.median}), ElementsAre(10, 60, 30, 25));
  EXPECT_NEAR(figures.relative_deviation.value(), 0.72008, 1e-5);
  EXPECT_THAT([&] { profile.at("wall_clock/other"); }, throws("nothing at 'wall_clock/other'"));
}

TEST(Profiler, TenMillisecondsReadAsThatInEveryUnitAndFormat) {
  const ScriptedClock clock;
  std::string log;
  const Profile profile =
      Profiler({"wall_clock"}).add(std::make_unique<Logger>("own", log)).run([] { ScriptedClock::advance(10ms); }, 2);
  EXPECT_EQ(profile.text({TimeUnit::ms, CountUnit::millions}),
            "2 iterations       median  mean   min   max   rsd  unit\n"
            "wall_clock\n"
            "  elapsed              10    10    10    10  0.0%  ms\n"
            "own\n"
            "  spins              2.50  2.50  2.50  2.50  0.0%  M cycles\n"
            "  absent      unavailable\n");
  for (const auto& [unit, name, text, json] : {std::tuple(TimeUnit::ns, "ns", "10000000", "10000000.0"),
                                               {TimeUnit::us, "us", "10000", "10000.0"},
                                               {TimeUnit::ms, "ms", "10", "10.0"},
                                               {TimeUnit::s, "s", "0.0100", "0.01"}}) {
    EXPECT_THAT(profile.text({unit}), testing::ContainsRegex(std::string(" ") + text + " +0.0%  " + name + "\n"));
    EXPECT_THAT(profile.json({unit}), HasSubstr(std::string("\"median\": ") + json + ','));
    EXPECT_THAT(profile.json({unit}), HasSubstr(std::string("\"unit\": \"") + name + '"'));
  }
  EXPECT_THAT(profile.json({.count = CountUnit::thousands}),
              testing::AllOf(HasSubstr("\"mean\": 2500.0"), HasSubstr("\"mean\": null")));
}

TEST(Profiler, MatchesKernelsByIdentityAndSumsEachLayer) {
  const FakeDevice fake;
  int iteration = 0;
  const auto network = [&] {
    const Scope layer("layer");
    if (++iteration == 2) fake.launch("extra", 1000ns);
    for (int i = 0; i < (iteration == 1 ? 3 : 11); ++i) fake.launch("step", (i + 1) * 1ns);
  };
  const Profile profile = Profiler({"kernel_timer"}).run(network, 2, 0);
  const ProfileNode& layer = profile.at("kernel_timer/layer");
  EXPECT_THAT(layer.samples, ElementsAre(6, 1066));
  EXPECT_THAT(profile.at("kernel_timer/layer/step [64; 8] #2").samples, ElementsAre(3, 3));
  EXPECT_THAT(profile.at("kernel_timer/layer/extra [64; 8] #0").samples, ElementsAre(1000));
  EXPECT_LT(profile.text().find("#2 "), profile.text().find("#10 "));
}

TEST(Profiler, OnSeveralThreadsEachGetsItsOwnMeasurements) {
  const FakeDevice fake;
  const auto profile = [&](int thread) {
    const Queue queue(fake.device);
    const Scope scope(std::to_string(thread));
    const Profile result = Profiler({"kernel_timer"}).run([&] { fake.launch_on(queue, "work", thread * 1ns); }, 50);
    return result.at("kernel_timer/" + std::to_string(thread)).samples;
  };
  std::array<std::future<std::vector<double>>, 4> results;
  for (int thread = 0; thread < 4; ++thread) results[thread] = std::async(std::launch::async, profile, thread);
  for (int thread = 0; thread < 4; ++thread) EXPECT_EQ(results[thread].get(), std::vector<double>(50, thread));
}

TEST(Profiler, ALayersSchedulerTimeCountsNestedTasksOnce) {
  const ScriptedClock clock;
  const auto scheduler = make_inline_scheduler();
  const auto work = [&](const char* name, std::chrono::nanoseconds time) {
    scheduler->run(name, {[=] { ScriptedClock::advance(time); }});
  };
  const auto network = [&] {
    work("outside", 1ns);
    const Scope block("block");
    const Scope layer("conv");
    work("im2col", 10ns);
    ScriptedClock::advance(5000ns);
    scheduler->run("gemm", {[&] { work("pack", 100ns); }, [&] { ScriptedClock::advance(1000ns); }});
  };
  const Profile profile = Profiler({"scheduler_timer", "scheduler_timestamps"}).run(network, 2);
  EXPECT_THAT(profile.at("scheduler_timer/block/conv").samples, ElementsAre(1110, 1110));
  EXPECT_THAT(profile.at("scheduler_timer/block").samples, ElementsAre(1110, 1110));
  EXPECT_THAT(profile.at("scheduler_timer").samples, ElementsAre(1111, 1111));
  EXPECT_EQ(profile.at("scheduler_timer/block").unit, "ns");
  EXPECT_THAT(profile.at("scheduler_timestamps/block").samples, ElementsAre());
}

TEST(Profiler, SlashesMakeNoNamelessLevel) {
  const FakeDevice fake;
  const auto scheduler = make_inline_scheduler();
  const auto network = [&] {
    for (const char* name : {"/stem/Conv", "stem//Conv", "stem/Conv/"}) {
      const Scope layer(name);
      fake.launch("k", 10ns);
      scheduler->run("task/", {[] {}});
    }
  };
  const Profile profile = Profiler({"kernel_timer", "scheduler_timer"}).run(network, 1);
  const auto names_under = [&](const char* path) {
    std::vector<std::string> names;
    for (const ProfileNode& child : profile.at(path).children) names.push_back(child.name);
    return names;
  };
  EXPECT_THAT(names_under("kernel_timer"), ElementsAre("stem"));
  EXPECT_THAT(names_under("kernel_timer/stem"), ElementsAre("Conv"));
  EXPECT_THAT(names_under("kernel_timer/stem/Conv"), ElementsAre("k [64; 8] #0", "k [64; 8] #1", "k [64; 8] #2"));
  EXPECT_THAT(names_under("scheduler_timer/stem/Conv"), ElementsAre("task #0", "task #1", "task #2"));
  EXPECT_THAT(profile.at("kernel_timer//stem/Conv").samples, ElementsAre(30));
}

}  // namespace
}  // namespace kernlap
