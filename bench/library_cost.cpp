// library_cost DEVICE [Google Benchmark's options]: the library's costs, each beside its baseline.
#include <CL/cl_icd.h>
#include <benchmark/benchmark.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <iostream>
#include <thread>

#include "base/clock.hpp"
#include "kernlap/kernlap.hpp"

namespace {

using namespace kernlap;
using namespace std::chrono_literals;

thread_local std::size_t allocations = 0;

constexpr const char* kSource =
#include "spin.cl.inc"
    ;

struct Bench {
  Device device;
  Queue queue{device};
  Kernel kernel{device.build(kSource), "spin"};
  Buffer values = device.allocate(1 << 20);

  Event spin(std::size_t items, cl_uint rounds) const { return queue.launch(kernel, {{items}}, {values, rounds}); }
};
const Bench* bench = nullptr;

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// A handle's own dispatch table: the driver alone, without our hooks or the loader.
template <class Handle>
const cl_icd_dispatch& driver_of(Handle handle) {
  return **reinterpret_cast<const cl_icd_dispatch* const*>(handle);
}

void user_event_kernlap(benchmark::State& state) {
  UserEvent::born_set();
  const std::size_t before = allocations;
  for ([[maybe_unused]] auto iteration : state) {
    UserEvent user;
    user.set();
    user.event().wait();
  }
  const std::size_t made = allocations - before;
  state.counters["allocations"] = static_cast<double>(made);
}

void user_event_driver(benchmark::State& state) {
  cl_context context = bench->device.context();
  const cl_icd_dispatch& driver = driver_of(context);
  for ([[maybe_unused]] auto iteration : state) {
    cl_event event = driver.clCreateUserEvent(context, nullptr);
    driver.clSetUserEventStatus(event, CL_COMPLETE);
    driver.clWaitForEvents(1, &event);
    driver.clReleaseEvent(event);
  }
}

void user_event_promise(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    std::promise<void> promise;
    promise.set_value();
    promise.get_future().wait();
  }
}

/// Stands for the least that a layer does: a call that the compiler cannot see into.
[[gnu::noinline]] void layer_body(std::uint64_t& value) {
  for (int i = 0; i < 8; ++i) value = value * value + 1;
  benchmark::ClobberMemory();
}

void body_alone(benchmark::State& state) {
  std::uint64_t value = 3;
  for ([[maybe_unused]] auto iteration : state) layer_body(value);
}

void body_in_idle_scope(benchmark::State& state) {
  std::uint64_t value = 3;
  std::string name = "layer1.0.downsample";
  benchmark::DoNotOptimize(name);
  for ([[maybe_unused]] auto iteration : state) {
    const Scope scope(name);
    layer_body(value);
  }
}

/// With nothing else to do, each scope waits for the stores of the one before.
void idle_scopes_back_to_back(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    const Scope scope("layer1.0.downsample");
    benchmark::ClobberMemory();
  }
}

void clock_read(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(host_now());
}

void work_for_10us() {
  for (const Nanoseconds end = host_now() + 10'000; host_now() < end;) {
  }
}

void tasks_bare_tbb(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) tbb::parallel_for(0, 1000, [](int) { work_for_10us(); });
}

void tasks_scheduler(benchmark::State& state, Split split) {
  const auto scheduler = make_tbb_scheduler();
  const auto body = [](std::size_t begin, std::size_t end) {
    for (; begin < end; ++begin) work_for_10us();
  };
  for ([[maybe_unused]] auto iteration : state) scheduler->parallel_for("work", 1000, body, split);
}

/// From a kernel's END, as the kernel timer puts it on the host's clock, until we are told.
void notice_delay(benchmark::State& state, bool by_driver) {
  const auto timer = make_instrument("kernel_timestamps");
  std::vector<double> delays;
  timer->start();
  for ([[maybe_unused]] auto iteration : state) {
    std::atomic<Nanoseconds> noticed{0};
    const Event event = bench->spin(64, bench->device.info().is_gpu ? 100'000 : 10'000);
    const auto note = [](cl_event, cl_int, void* time) { *static_cast<std::atomic<Nanoseconds>*>(time) = host_now(); };
    if (by_driver) {
      clSetEventCallback(event.to_opencl(bench->device.context()).get(), CL_COMPLETE, note, &noticed);
    } else {
      event.on_done([&](Event::State) { note(nullptr, 0, &noticed); });
    }
    while (noticed == 0) std::this_thread::sleep_for(1ms);
    delays.push_back(static_cast<double>(noticed));
  }
  timer->stop();
  const std::vector<Measurement> stamps = timer->measurements();
  for (std::size_t i = 0; i < delays.size(); ++i) delays[i] -= stamps.at(4 * i + 3).value.value();
  state.counters["median_delay_us"] = median_of(delays) / 1000;
}

/// A kernel that fills the device, in turns with and without the completion thread watching it.
void watched_kernel(benchmark::State& state) {
  std::vector<double> ratios;
  const auto time = [](bool watched) {
    const Event event = bench->spin(4096, 10'000);
    if (watched) event.on_done([](Event::State) {});
    event.wait();
    return static_cast<double>(event.intervals().executing.value().count());
  };
  for ([[maybe_unused]] auto iteration : state) ratios.push_back(time(true) / time(false));
  state.counters["watched_over_unwatched"] = median_of(ratios);
}

/// The completion thread's CPU time while it has nothing to watch.
void idle_completion_thread(benchmark::State& state) {
  std::promise<pthread_t> handler_thread;
  bench->spin(64, 10'000'000).on_done([&](Event::State) { handler_thread.set_value(pthread_self()); });
  clockid_t clock = 0;
  pthread_getcpuclockid(handler_thread.get_future().get(), &clock);
  std::this_thread::sleep_for(200ms);
  const Nanoseconds before = read_clock(clock);
  for ([[maybe_unused]] auto iteration : state) std::this_thread::sleep_for(1s);
  state.counters["cpu_ns_per_second"] = static_cast<double>(read_clock(clock) - before);
}

BENCHMARK(user_event_kernlap);
BENCHMARK(user_event_driver);
BENCHMARK(user_event_promise);
BENCHMARK(body_alone);
BENCHMARK(body_in_idle_scope);
BENCHMARK(idle_scopes_back_to_back);
BENCHMARK(clock_read);
BENCHMARK(tasks_bare_tbb)->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(tasks_scheduler, even, Split::even())->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(tasks_scheduler, dynamic, Split::dynamic())->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(notice_delay, handler, false)->Iterations(200);
BENCHMARK_CAPTURE(notice_delay, driver_callback, true)->Iterations(100);
BENCHMARK(watched_kernel)->Iterations(31)->Unit(benchmark::kMillisecond);
BENCHMARK(idle_completion_thread)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace

[[gnu::visibility("default"), gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  void* memory = std::malloc(size);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
[[gnu::visibility("default"), gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::visibility("default"), gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const Bench shared{Device::select(argc > 1 ? argv[1] : "")};
  bench = &shared;
  benchmark::AddCustomContext("device", shared.device.info().name);
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::cerr << "library_cost: " << error.what() << '\n';
  return 2;
}
