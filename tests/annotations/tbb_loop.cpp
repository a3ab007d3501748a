// A oneTBB loop of eight parts of at least 5 ms each. They do not wait for each other, because there may be one core.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <thread>

#include "kernlap/scope.hpp"

int main() {
  tbb::task_scheduler_handle workers{tbb::attach{}};
  const kernlap::Scope scope("sort");
  tbb::parallel_for(0, 8, [](int) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); });
  // A worker records its last task just after the loop has returned.
  return tbb::finalize(workers, std::nothrow) ? 0 : 1;
}
