#include "analyse/report/flames.hpp"

#include <ranges>

#include "analyse/account/host_profile.hpp"
#include "analyse/report/rows.hpp"
#include "analyse/timeline/sites.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

class FlameGatherer : public Gatherer<Flames> {
 public:
  Flames finish() override { return std::move(flames_); }

 private:
  void add(const Run& run) override {
    for (const ProcessRun& part : run.processes) {
      add_device_time(part);
      if (!run.timeline.is_sampled()) add_idle_time(part);
    }
  }

  void add_device_time(const ProcessRun& run) {
    const Process& process = run.process;
    std::map<std::pair<Index, std::string_view>, Occurrences> commands;
    for (const timeline::Command& command : process.commands) {
      if (is_work(command) && run.holds(command))
        analysis::add(commands[{process.stack_of(command.call), process.name_of(command)}], process, command);
    }
    for (const auto& [key, occurrences] : commands)
      add_path(process, key.first, key.second, &Flames::Times::device, occurrences.total().value_or(0));
  }

  void add_idle_time(const ProcessRun& run) {
    const Process& process = run.process;
    const Account account(run);
    HostProfile profile(process);
    std::map<std::pair<Index, Cause>, Nanoseconds> of_driver;
    account.for_each_gap(kNone, [&](const Gap& gap) {
      const Index next = gap.after != kNone ? process.stack_of(process.commands[gap.after].call) : kNone;
      for (const Gap::Piece& piece : gap.pieces) {
        const Interval shown = piece.within(run.window());
        const bool is_in_call = piece.cause == kBuild && account.compiling.in_calls.overlap(shown) == shown.length();
        if ((piece.cause == kHost || is_in_call) && process.has_stacks()) {
          profile.add(profile.thread_of(gap), shown);
        } else {
          of_driver[{next, piece.cause}] += shown.length();
        }
      }
    });
    const auto add_idle = [&](Index stack, std::string_view leaf, Nanoseconds time) {
      add_path(process, stack, leaf, &Flames::Times::idle, time);
    };
    for (const auto& [key, time] : of_driver) add_idle(key.first, fmt::format("({})", name_of(key.second)), time);
    for (const auto& [key, time] : profile.in_calls) add_idle(key.first, process.functions[key.second], time);
    for (const auto& [calls, between] : profile.between) {
      // Samples share out the measured time. What they leave was spent asleep, or in the operating system.
      const HostProfile::Sampled& sampled = between.python.empty() ? between.native : between.python;
      const double scale = std::min(1.0, static_cast<double>(between.time) / static_cast<double>(sum_of(sampled)));
      Nanoseconds rest = between.time;
      for (const auto& [stack, time] : sampled) {
        const auto share = std::min(rest, static_cast<Nanoseconds>(scale * static_cast<double>(time)));
        add_idle(stack, {}, share);
        rest -= share;
      }
      const bool is_last = calls.second == kNone;
      add_idle(is_last ? calls.first : calls.second, is_last ? "(host, after this call)" : "(host, before this call)",
               rest);
    }
  }

  Index position_of(const timeline::Frame& frame) {
    const auto [entry, is_new] = positions_.try_emplace(frame, flames_.frames.size());
    if (is_new) flames_.frames.push_back(frame);
    return entry->second;
  }

  /// Leaves out what starts every thread, which Python's samples lack, so that both kinds of stack have one root.
  void add_frames(std::vector<Index>& path, const Process& process, const timeline::Stack& stack) {
    bool is_at_start = true;
    for (const Index position : stack.frames | std::views::reverse) {
      const timeline::Frame& frame = process.frames[position];
      is_at_start &= frame.function == "_start" || timeline::base_name(frame.module).starts_with("libc.so");
      if (is_at_start) continue;
      if (!timeline::is_interpreter(frame.module)) {
        path.push_back(position_of(frame));
      } else if (const Index interpreter = position_of({.function = "(Python)"}); path.back() != interpreter) {
        path.push_back(interpreter);
      }
    }
  }

  void add_path(const Process& process, Index stack, std::string_view leaf, Nanoseconds Flames::Times::* kind,
                Nanoseconds time) {
    if (time <= 0) return;
    std::vector<Index> path{position_of({.function = process.title})};
    if (stack != kNone) add_frames(path, process, process.stacks[stack]);
    if (!leaf.empty()) path.push_back(position_of({.function = std::string(leaf)}));
    Nanoseconds& sum = flames_.paths[path].*kind;
    sum = add_saturating(sum, time);
  }

  Flames flames_;
  std::map<timeline::Frame, Index> positions_;
};

}  // namespace

std::unique_ptr<Gatherer<Flames>> flame_gatherer() { return std::make_unique<FlameGatherer>(); }

}  // namespace kernlap::analysis
