#include "engine/graph/schedule.hpp"

#include <algorithm>
#include <optional>

namespace kernlap::graph {
namespace {

/// For each queue, 1 + the position of its latest step that is known to be over; 0 for none.
using Clock = std::vector<std::size_t>;

class Planner {
 public:
  Planner(const Dataflow& flow, std::size_t most_queues)
      : flow_(flow), users_(flow.tensors.size()), queue_clocks_(most_queues, Clock(most_queues)) {
    for (std::size_t step = 0; step < flow.steps.size(); ++step) {
      for (const std::size_t tensor : flow.steps[step].writes) users_[tensor].push_back(step);
      for (const std::size_t tensor : flow.steps[step].reads) users_[tensor].push_back(step);
    }
    schedule_.buffer_of.resize(flow.tensors.size());
  }

  Schedule run() && {
    for (std::size_t step = 0; step < flow_.steps.size(); ++step) {
      const Clock before = assign_queue(step);
      for (const std::size_t tensor : flow_.steps[step].writes) assign_buffer(tensor, step, before);
    }
    return std::move(schedule_);
  }

 private:
  static void advance(Clock& clock, const Clock& other) {
    std::ranges::transform(clock, other, clock.begin(), std::ranges::max);
  }

  bool is_over(std::size_t step, const Clock& clock) const { return clock[schedule_.queue_of[step]] > step; }

  /// Best is to follow a producer, then a queue that the producers have left idle, then the one idle for longest.
  std::size_t choose_queue(const std::vector<std::size_t>& producers) const {
    Clock known(queue_clocks_.size());
    for (const std::size_t producer : producers) advance(known, clocks_[producer]);
    const auto cost = [&](std::size_t queue) {
      const std::size_t last = queue_clocks_[queue][queue];
      if (std::ranges::count(producers, last - 1) > 0) return std::pair(0, queue);
      return last == known[queue] ? std::pair(1, queue) : std::pair(2, last);
    };
    std::size_t best = 0;
    for (std::size_t queue = 1; queue < known.size(); ++queue) best = cost(queue) < cost(best) ? queue : best;
    return best;
  }

  /// Gives what is known to be over when `step` begins.
  Clock assign_queue(std::size_t step) {
    std::vector<std::size_t> producers;
    for (const std::size_t tensor : flow_.steps[step].reads) {
      if (users_[tensor].front() != step) producers.push_back(users_[tensor].front());
    }
    std::ranges::sort(producers, std::greater());  // Waiting for a later one may cover an earlier one.

    const std::size_t queue = schedule_.queue_of.emplace_back(choose_queue(producers));
    schedule_.queues = std::max(schedule_.queues, queue + 1);
    std::vector<std::size_t>& waits = schedule_.waits.emplace_back();
    Clock before = queue_clocks_[queue];
    for (const std::size_t producer : producers) {
      if (is_over(producer, before)) continue;
      waits.push_back(producer);
      advance(before, clocks_[producer]);
    }
    clocks_.emplace_back(before)[queue] = step + 1;
    queue_clocks_[queue] = clocks_.back();
    return before;
  }

  /// Takes the smallest free buffer that is large enough, or else grows the largest.
  void assign_buffer(std::size_t tensor, std::size_t step, const Clock& before) {
    const auto [bytes, is_kept] = flow_.tensors[tensor];
    std::vector<std::size_t>& sizes = schedule_.buffer_bytes;
    const auto is_free = [&](std::size_t buffer) {
      return !flow_.tensors[tenants_[buffer]].is_kept &&
             std::ranges::all_of(users_[tenants_[buffer]],
                                 [&](std::size_t user) { return user < step && is_over(user, before); });
    };
    const auto misfit = [&, need = bytes](std::size_t buffer) {
      return sizes[buffer] >= need ? std::pair(0, sizes[buffer] - need) : std::pair(1, need - sizes[buffer]);
    };
    std::optional<std::size_t> best;
    for (std::size_t buffer = 0; buffer < sizes.size() && !is_kept; ++buffer) {
      if ((!best || misfit(buffer) < misfit(*best)) && is_free(buffer)) best = buffer;
    }
    if (!best) {
      best = sizes.size();
      sizes.push_back(0);
      tenants_.push_back(0);
    }
    sizes[*best] = std::max(sizes[*best], bytes);
    tenants_[*best] = tensor;
    schedule_.buffer_of[tensor] = *best;
  }

  const Dataflow& flow_;
  std::vector<std::vector<std::size_t>> users_;  ///< For each tensor, its writer and then its readers.
  std::vector<Clock> clocks_;                    ///< For each step, when it has ended.
  std::vector<Clock> queue_clocks_;              ///< That of each queue's last step.
  std::vector<std::size_t> tenants_;             ///< For each buffer, its latest tensor.
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Dataflow& flow, std::size_t most_queues) { return Planner(flow, most_queues).run(); }

}  // namespace kernlap::graph
