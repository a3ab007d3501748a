#include "engine/network/trial.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/ranks.hpp"
#include "engine/network/programs.hpp"
#include "kernlap/scope.hpp"

namespace kernlap::network {
namespace {

/// Whether it may be run on made-up inputs, and is worth it.
bool can_be_tried(const Executor& executor, const Compiled& compiled, const Device& device) {
  return is_real_gpu(device) && !executor.needs_each_run_over() && !compiled.asker;
}

/// The median time of `other` over that of `usual`, in runs that take turns. None if they fail: two plans may not fit
/// at once, or zeros may not suit the network. A real run reports the rest.
std::optional<double> time_ratio(Executor& usual, const std::function<Executor&()>& other, const Compiled& compiled,
                                 const Device& device) try {
  constexpr int kRounds = 7;
  const Scope scope("(queue trial)");
  std::vector<Buffer> inputs;
  for (const Value& input : compiled.inputs) {
    // Kernels may also read an input that decided a shape.
    std::vector<std::byte> bytes(std::max<std::size_t>(input.type.bytes(), 1));
    if (input.constant) std::ranges::copy(input.constant->bytes(), bytes.begin());
    inputs.push_back(device.allocate(bytes.size(), bytes.data()));
  }
  const auto timer_of = [&](Executor& executor) {
    const auto kept = std::make_shared<const std::vector<Buffer>>(executor.allocate_kept());
    return [&executor, bindings = std::make_shared<const Bindings>(Bindings{inputs, kept})] {
      const Nanoseconds begin = host_now();
      executor.start(bindings).back().wait();
      return host_now() - begin;
    };
  };
  const std::array timers{timer_of(usual), timer_of(other())};
  std::array<std::vector<Nanoseconds>, 2> times;
  for (int round = 0; round < 2 * kRounds; ++round) times.at(round % 2).push_back(timers.at(round % 2)());
  return static_cast<double>(median(times[1])) / static_cast<double>(median(times[0]));
} catch (const Error&) {
  return {};
}

}  // namespace

std::unique_ptr<Executor> executor_with(std::size_t most_queues, const Compiled& compiled, const Target& target) {
  const std::size_t queues = graph::make_schedule(compiled.recipe.flow, most_queues).queues;
  return std::make_unique<Executor>(compiled, target,
                                    std::make_shared<Lane>(target.device, queues, networks_are_timed));
}

std::unique_ptr<Executor> fastest_executor(const Compiled& compiled, const Target& target) {
  constexpr std::size_t kQueues = 4;
  constexpr double kWorthwhile = 0.95;
  auto single = executor_with(1, compiled, target);
  if (!can_be_tried(*single, compiled, target.device) ||
      graph::make_schedule(compiled.recipe.flow, kQueues).queues == 1)
    return single;
  std::unique_ptr<Executor> several;
  const auto make = [&]() -> Executor& { return *(several = executor_with(kQueues, compiled, target)); };
  return std::move(time_ratio(*single, make, compiled, target.device).value_or(1) < kWorthwhile ? several : single);
}

void drop_chains_if_slower(const Compiled& compiled, Target& target) {
  if (target.linked.empty()) return;
  const auto chained = executor_with(1, compiled, target);
  if (!can_be_tried(*chained, compiled, target.device)) return;
  std::vector<Target::Linked> linked = std::exchange(target.linked, {});
  std::unique_ptr<Executor> plain;
  const auto make = [&]() -> Executor& { return *(plain = executor_with(1, compiled, target)); };
  if (time_ratio(*chained, make, compiled, target.device).value_or(1) >= 1) target.linked = std::move(linked);
}

}  // namespace kernlap::network
