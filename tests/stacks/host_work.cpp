// Loops in which the device waits for the host. Work is measured in processor time, so a busy machine changes nothing.
#include <ctime>
#include <thread>

#include "sites.hpp"

namespace kernlap::scenario {

[[gnu::noinline]] void decode_frame() {
  for (const std::clock_t end = std::clock() + 24'000; std::clock() < end;) {
    for (int i = 0; i < 100'000; ++i) asm volatile("");  // at: decode
  }
}

[[gnu::noinline]] void write_log() {
  for (const std::clock_t end = std::clock() + 6'000; std::clock() < end;) {
    for (int i = 0; i < 100'000; ++i) asm volatile("");
  }
}

namespace {

void loop_around(Session& session, const std::function<void()>& work) {
  cl_kernel kernel = session.make_kernel("work", 100'000);
  for (int step = 0; step < 12; ++step) {
    work();
    check(clEnqueueTask(session.queue, kernel, 0, nullptr, nullptr));  // at: after work
    check(clFinish(session.queue));                                    // at: before work
  }
}

}  // namespace

Scenarios host_work_scenarios() {
  const auto around = [](void (*work)()) { return [work](Session& session) { loop_around(session, work); }; };
  return {{"busy", around([] {
             write_log();
             decode_frame();
           })},
          {"sleeping", around([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); })},
          {"delegating", around([] { std::thread(decode_frame).join(); })}};
}

}  // namespace kernlap::scenario
