#include "replay/runner/simulation.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <optional>

#include "base/text.hpp"
#include "replay/runner/line_counter.hpp"

namespace kernlap::replay {
namespace {

/// Oclgrind runs some millions of instructions a second.
constexpr double kCountingTime = 0.5e9;
constexpr double kCheckingTime = 10e9;
/// A launch may overrun its estimate by this much.
constexpr Nanoseconds kGrace = 10'000'000'000;

/// As a GPU's driver might choose it.
Sizes usual_local_size(const Sizes& global) {
  Sizes local;
  std::size_t room = 256;
  for (const std::size_t length : global) {
    std::size_t size = std::min(room, length);
    while (length % size != 0) --size;
    room /= local.emplace_back(size);
  }
  return local;
}

/// Runs chosen work-groups of a launch, each of which sees the whole launch's sizes and ids.
class PartialLaunch {
 public:
  PartialLaunch(const Stage& stage, const Builder& builder, const Variant& variant)
      : stage_(stage), global_(variant.global_size) {
    local_ = BuiltKernel(stage.device, builder.build({.prologue = "\n"}), stage.launch.kernel, variant).local_size;
    if (local_.empty()) local_ = usual_local_size(global_);
    offset_ = stage.launch.global_offset;
    offset_.resize(global_.size());
    for (std::size_t axis = 0; axis < global_.size(); ++axis) {
      if (global_[axis] % local_[axis] != 0) throw Error("Oclgrind needs a local size that divides the global size");
      groups_.push_back(global_[axis] / local_[axis]);
    }
    kernel_.emplace(builder.build({.prologue = whole_launch_macros()}), stage.launch.kernel);
    stage.bind(kernel_->get());
  }

  const Sizes& local_size() const { return local_; }
  std::size_t group_count() const { return static_cast<std::size_t>(product_of(groups_)); }

  /// Runs a box of about `most` groups, or all, and gives its wall time. It is at the launch's end, or else begins at
  /// the group with the number `first`.
  double run(std::size_t first, std::size_t most = 1, bool is_at_end = false) const {
    Sizes global;
    Sizes offset;
    for (std::size_t axis = 0; axis < groups_.size(); ++axis) {
      // A box is as near a cube as it can be, so that it has neighbours along every axis.
      const double fair = std::pow(static_cast<double>(most), 1 / static_cast<double>(groups_.size() - axis));
      const double later = product_of({groups_.begin() + static_cast<std::ptrdiff_t>(axis) + 1, groups_.end()});
      const auto count = std::clamp<std::size_t>(
          static_cast<std::size_t>(std::max(fair, static_cast<double>(most) / later)), 1, groups_[axis]);
      global.push_back(count * local_[axis]);
      offset.push_back(offset_[axis] + (is_at_end ? groups_[axis] - count : first % groups_[axis]) * local_[axis]);
      first /= groups_[axis];
      most /= count;
    }
    const Nanoseconds begin = host_now();
    stage_.run(kernel_->get(), global, local_, offset);
    return static_cast<double>(host_now() - begin);
  }

 private:
  std::string whole_launch_macros() const {
    const auto by_axis = [](Sizes sizes, std::size_t otherwise) {
      sizes.resize(3, otherwise);
      return fmt::format("((size_t)((axis) == 0 ? {}UL : (axis) == 1 ? {}UL : (axis) == 2 ? {}UL : {}UL))", sizes[0],
                         sizes[1], sizes[2], otherwise);
    };
    return fmt::format(
        "#define get_global_size(axis) {}\n#define get_num_groups(axis) {}\n#define get_global_offset(axis) {}\n"
        "#define get_group_id(axis) ((get_global_id(axis) - get_global_offset(axis)) / get_local_size(axis))\n"
        "#define kernlap_id(axis) (get_global_id(axis) - get_global_offset(axis))\n"
        "#define get_global_linear_id() (kernlap_id(0) + get_global_size(0) * (kernlap_id(1) + get_global_size(1) * "
        "kernlap_id(2)))\n",
        by_axis(global_, 1), by_axis(groups_, 1), by_axis(offset_, 0));
  }

  const Stage& stage_;
  Sizes global_;
  Sizes local_;
  Sizes offset_;
  Sizes groups_;
  std::optional<Kernel> kernel_;
};

/// The first and last groups are often unlike the rest, and stand for themselves. The golden ratio spreads the others
/// without falling in step with the launch's rows.
void sample_groups(const PartialLaunch& launch, std::size_t affordable, LineCounter& counter) {
  const std::size_t inner = launch.group_count() - 2;
  const std::size_t count = std::min(std::max<std::size_t>(affordable, 1), inner);
  for (std::size_t turn = 0; turn < count; ++turn) {
    counter.weight = static_cast<double>(inner) / static_cast<double>(count);
    const double place = std::fmod(0.5 + static_cast<double>(turn) * std::numbers::phi, 1);
    launch.run(1 + (count == inner ? turn : static_cast<std::size_t>(place * static_cast<double>(inner))));
  }
  counter.weight = 1;
  launch.run(inner + 1);
}

}  // namespace

void simulate(const Stage& stage, const Builder& builder, const Variant& variant, Task task, Result& result,
              const std::function<void()>& give_up) {
  LineCounter& counter = LineCounter::attached();
  const PartialLaunch launch(stage, builder, variant);
  result.local_size = launch.local_size();
  stage.restore_all();

  const double items = product_of(variant.global_size);
  const double budget = task == Task::count ? kCountingTime : kCheckingTime;
  const Nanoseconds late = host_now() + 4 * static_cast<Nanoseconds>(budget);
  counter.on_progress = [&](std::size_t ended_items, bool is_between_items) {
    // The warps that have ended are a sample too, unless the group's other work-items are waiting at a barrier.
    const bool can_stop_here = is_between_items && ended_items % 32 == 0 && !counter.is_midway();
    if (host_now() < late + (can_stop_here || counter.items_simulated() > 0 ? 0 : kGrace)) return;
    if (counter.items_simulated() == 0 && can_stop_here) counter.group_ends();
    counter.report(items, result);
    if (result.items_simulated == 0 && result.faults.empty()) {
      result.failure = Result::Failure::launch;
      result.error = "Oclgrind did not get through one work-group in " +
                     format_duration(4 * static_cast<Nanoseconds>(budget) + kGrace);
    }
    give_up();
  };

  const auto affordable = static_cast<std::size_t>(budget / launch.run(0));
  const std::size_t groups = launch.group_count();
  if (groups > 1 && task == Task::count) {
    sample_groups(launch, affordable, counter);
  } else if (groups > 1) {
    // Races between groups show only within one launch.
    stage.restore_all();
    counter.reset();
    const std::size_t half = std::max<std::size_t>(affordable / 2, 2);
    launch.run(0, groups <= 2 * half ? groups : half);
    if (groups > 2 * half) launch.run(0, half, true);
  }
  counter.report(items, result);
}

}  // namespace kernlap::replay
