// An engine's own threads and own instrument, in a kernlap profile.
#include <atomic>
#include <iostream>
#include <thread>

#include "kernlap/kernlap.hpp"

namespace {

class OwnThreads final : public kernlap::Scheduler {
 public:
  ~OwnThreads() override { close(); }
  unsigned thread_count() const override { return 2; }

 private:
  void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
    std::vector<std::jthread> threads(count);
    for (std::size_t i = 0; i < count; ++i) threads[i] = std::jthread(piece, i);
  }
  void post(std::function<void()> job) override { std::thread(std::move(job)).detach(); }
};

std::atomic<long> cache_misses;

class CacheMisses final : public kernlap::Instrument {
 public:
  std::string name() const override { return "weight_cache"; }
  void start() override { cache_misses = 0; }
  std::vector<kernlap::Measurement> measurements() const override {
    return {{"misses", cache_misses.load(), "lookups"}};
  }
};

}  // namespace

int main() try {
  OwnThreads threads;
  kernlap::Profiler profiler({"scheduler_timer"});
  profiler.add(std::make_unique<CacheMisses>());
  const auto network = [&] {
    const kernlap::Scope layer("conv1");
    threads.run("pack", {[] { cache_misses += 3; }, [] { cache_misses += 4; }});
  };
  std::cout << profiler.run(network).text();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
