// OpenMP regions of three threads. In "uneven", one launches a kernel and works on until well after the others have
// finished. In "tasks", one makes tasks, which the others run from the closing barrier.
#include <atomic>
#include <latch>
#include <thread>

#include "kernlap/scope.hpp"
#include "session.hpp"

int main() {
  using namespace std::chrono_literals;
  const kernlap::scenario::Session session({});
  cl_kernel kernel = session.make_kernel("work");
  for (int iteration = 0; iteration < 2; ++iteration) {
    const kernlap::Scope scope("uneven");
    std::atomic<int> arrived{0};
#pragma omp parallel num_threads(3)
    if (++arrived == 3) {
      kernlap::scenario::launch(session.queue, kernel);
      std::this_thread::sleep_for(200ms);
    }
  }
  const kernlap::Scope scope("tasks");
  std::latch all(3);
#pragma omp parallel num_threads(3)
#pragma omp single nowait
  for (int task = 0; task < 3; ++task) {
#pragma omp task shared(all)
    {
      all.arrive_and_wait();
      std::this_thread::sleep_for(20ms);
    }
  }
  return clFinish(session.queue);
}
