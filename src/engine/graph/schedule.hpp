// Which queue each step goes to, and which buffer each tensor lives in.
#pragma once

#include <cstddef>
#include <vector>

namespace kernlap::graph {

/// Tensors and steps are known by their positions. Each tensor is written by one step, before any other reads it.
struct Dataflow {
  struct Access {
    std::vector<std::size_t> reads;
    std::vector<std::size_t> writes;
  };
  struct Storage {
    std::size_t bytes = 0;
    bool is_kept = false;  ///< It must outlast the run, in a buffer of its own.
  };

  std::vector<Access> steps;
  std::vector<Storage> tensors;
};

/// Each queue runs its steps in the order of their positions.
struct Schedule {
  std::vector<std::size_t> queue_of;            ///< For each step.
  std::vector<std::vector<std::size_t>> waits;  ///< For each step, the earlier ones on other queues that it waits for.
  std::vector<std::size_t> buffer_of;           ///< For each tensor.
  std::vector<std::size_t> buffer_bytes;
  std::size_t queues = 1;
};

Schedule make_schedule(const Dataflow& flow, std::size_t most_queues);

/// Throws Error if `schedule` could give a wrong result. It shares no reasoning with make_schedule.
void verify(const Dataflow& flow, const Schedule& schedule);

}  // namespace kernlap::graph
