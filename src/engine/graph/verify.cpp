// Checks a schedule by searching the order that its queues and waits impose.
#include <fmt/format.h>

#include <map>
#include <optional>
#include <unordered_set>

#include "engine/graph/schedule.hpp"
#include "kernlap/error.hpp"

namespace kernlap::graph {
namespace {

template <class... Values>
void demand(bool condition, fmt::format_string<const Values&...> fault, const Values&... values) {
  if (!condition)
    throw Error("the network's plan is faulty, which is a bug in kernlap: " + fmt::format(fault, values...));
}

class StepOrder {
 public:
  explicit StepOrder(const Schedule& schedule) : queue_of_(schedule.queue_of), directly_before_(schedule.waits) {
    std::map<std::size_t, std::size_t> last_on_queue;
    for (std::size_t step = 0; step < queue_of_.size(); ++step) {
      demand(queue_of_[step] < schedule.queues, "step {} has no queue", step);
      for (const std::size_t awaited : schedule.waits[step])
        demand(awaited < step, "step {} waits for a later one", step);
      if (last_on_queue.contains(queue_of_[step])) directly_before_[step].push_back(last_on_queue[queue_of_[step]]);
      last_on_queue[queue_of_[step]] = step;
    }
  }

  bool ends_before(std::size_t first, std::size_t second) const {
    std::vector<std::size_t> open = directly_before_[second];
    std::unordered_set<std::size_t> seen;
    while (!open.empty()) {
      const std::size_t step = open.back();
      open.pop_back();
      if (step < first || !seen.insert(step).second) continue;
      if (queue_of_[step] == queue_of_[first]) return true;
      open.insert(open.end(), directly_before_[step].begin(), directly_before_[step].end());
    }
    return false;
  }

 private:
  std::vector<std::size_t> queue_of_;
  std::vector<std::vector<std::size_t>> directly_before_;
};

}  // namespace

void verify(const Dataflow& flow, const Schedule& schedule) {
  demand(schedule.queue_of.size() == flow.steps.size() && schedule.waits.size() == flow.steps.size() &&
             schedule.buffer_of.size() == flow.tensors.size(),
         "it does not cover every step and tensor");
  const StepOrder order(schedule);

  struct Contents {
    std::size_t tensor;
    std::vector<std::size_t> users;  ///< The writer first.
  };
  std::map<std::size_t, Contents> buffers;
  for (std::size_t step = 0; step < flow.steps.size(); ++step) {
    for (const std::size_t tensor : flow.steps[step].writes) {
      const std::size_t buffer = schedule.buffer_of[tensor];
      demand(buffer < schedule.buffer_bytes.size() && schedule.buffer_bytes[buffer] >= flow.tensors[tensor].bytes,
             "tensor {} does not fit its buffer", tensor);
      if (const auto old = buffers.find(buffer); old != buffers.end()) {
        demand(!flow.tensors[tensor].is_kept && !flow.tensors[old->second.tensor].is_kept,
               "buffer {} holds an output and something else", buffer);
        for (const std::size_t user : old->second.users)
          demand(order.ends_before(user, step), "step {} may overwrite what step {} uses", step, user);
      }
      buffers[buffer] = {tensor, {step}};
    }
    for (const std::size_t tensor : flow.steps[step].reads) {
      const auto held = buffers.find(schedule.buffer_of[tensor]);
      demand(held != buffers.end() && held->second.tensor == tensor, "tensor {} is gone when step {} reads it", tensor,
             step);
      const std::size_t writer = held->second.users.front();
      demand(writer == step || order.ends_before(writer, step), "step {} may read tensor {} too early", step, tensor);
      held->second.users.push_back(step);
    }
  }
}

}  // namespace kernlap::graph
