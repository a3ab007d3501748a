#include "engine/network/queue_trial.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/ranks.hpp"
#include "engine/network/programs.hpp"
#include "kernlap/scope.hpp"

namespace kernlap::network {
namespace {

class Trial {
 public:
  Trial(Executor& executor, const std::vector<Buffer>& inputs)
      : executor_(executor),
        bindings_(std::make_shared<Bindings>(
            Bindings{inputs, std::make_shared<const std::vector<Buffer>>(executor.allocate_kept())})) {}

  void run() {
    const Nanoseconds begin = host_now();
    executor_.start(bindings_).back().wait();
    times_.push_back(host_now() - begin);
  }

  double median() { return static_cast<double>(kernlap::median(times_)); }

 private:
  Executor& executor_;
  std::shared_ptr<const Bindings> bindings_;
  std::vector<Nanoseconds> times_;
};

}  // namespace

std::unique_ptr<Executor> executor_with(std::size_t most_queues, const Compiled& compiled, const Target& target) {
  const std::size_t queues = graph::make_schedule(compiled.recipe.flow, most_queues).queues;
  return std::make_unique<Executor>(compiled, target,
                                    std::make_shared<Lane>(target.device, queues, networks_are_timed));
}

std::unique_ptr<Executor> fastest_executor(const Compiled& compiled, const Target& target) {
  const Device& device = target.device;
  constexpr std::size_t kQueues = 4;
  constexpr int kRounds = 7;
  constexpr double kWorthwhile = 0.95;
  auto single = executor_with(1, compiled, target);
  if (!is_real_gpu(device) || single->needs_each_run_over() || compiled.asker ||
      graph::make_schedule(compiled.recipe.flow, kQueues).queues == 1) {
    return single;
  }
  try {
    const Scope scope("(queue trial)");
    auto several = executor_with(kQueues, compiled, target);
    std::vector<Buffer> inputs;
    for (const Value& input : compiled.inputs) {
      // Kernels may also read an input that decided a shape.
      std::vector<std::byte> bytes(std::max<std::size_t>(input.type.bytes(), 1));
      if (input.constant) std::ranges::copy(input.constant->bytes(), bytes.begin());
      inputs.push_back(device.allocate(bytes.size(), bytes.data()));
    }
    Trial one(*single, inputs);
    Trial more(*several, inputs);
    for (int round = 0; round < kRounds; ++round) {
      one.run();
      more.run();
    }
    if (more.median() < kWorthwhile * one.median()) return several;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): two plans may not fit at once. A real run reports the rest.
  }
  return single;
}

}  // namespace kernlap::network
