// A oneTBB loop of two parts, which must run on two threads at once, and each of which lasts at least 20 ms.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <latch>
#include <thread>

#include "kernlap/scope.hpp"

int main() {
  tbb::task_scheduler_handle workers{tbb::attach{}};
  {
    const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 2);
    const kernlap::Scope scope("sort");
    std::latch both(2);
    tbb::task_arena(2).execute([&] {
      tbb::parallel_for(0, 2, [&](int) {
        both.arrive_and_wait();
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      });
    });
  }
  return tbb::finalize(workers, std::nothrow) ? 0 : 1;
}
