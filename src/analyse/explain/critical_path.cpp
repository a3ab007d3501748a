#include "analyse/explain/critical_path.hpp"

#include <algorithm>
#include <unordered_map>

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;
using StepKind = PathStep::Kind;

/// Walks back in time, from each thing to whatever it had waited for longest.
class PathWalk {
 public:
  explicit PathWalk(const Account& account)
      : account_(account),
        process_(account.process),
        dependencies_(account.dependencies),
        pauses_(cover_of(process_.pauses)),
        work_(process_.threads.size()),
        is_visited_(process_.commands.size()) {
    const Process& process = process_;
    for (const Index index : account.compiling.calls) {
      const timeline::Call& call = process.calls[index];
      work_[call.thread].push_back({call.begin, call.end, call.thread, StepKind::build});
    }
    for (Index index = 0; index < process.tasks.size(); ++index) {
      const timeline::Task& task = process.tasks[index];
      if (!task.is_piece) work_[task.thread].push_back({task.begin, task.end, index, StepKind::task});
      Index& last = last_piece_.try_emplace(task.id, kNone).first->second;
      if (task.is_piece && (last == kNone || process.tasks[last].end < task.end)) last = index;
      if (!task.is_piece && task.scope != kNone) commands_in_[task.scope];
    }
    for (auto& steps : work_)
      std::ranges::sort(steps, {}, [](const PathStep& step) { return std::pair(step.end, -step.start); });
    for (const Index index : dependencies_.order()) {
      const timeline::Command& command = process.commands[index];
      first_ = std::min(first_, process.calls[command.call].begin);
      if (is_timed_work(command) && commands_in_.contains(command.scope)) commands_in_[command.scope].push_back(index);
    }
    for (const timeline::Task& task : process.tasks) first_ = std::min(first_, task.begin);
  }

  std::deque<PathStep> run() && {
    for (std::optional<Place> place = last_place(); place;)
      place = place->command != kNone ? from_command(place->command) : from_thread(place->thread);
    return std::move(path_);
  }

 private:
  /// A command, or else a thread at the time `now_`.
  struct Place {
    Index command = kNone;
    Index thread = kNone;
  };

  std::optional<Place> last_place() {
    std::optional<Place> place;
    const auto offer = [&](Nanoseconds end, const Place& candidate) {
      if (place && end < now_) return;
      now_ = end;
      place = candidate;
    };
    for (const timeline::Task& task : process_.tasks) {
      if (!task.is_piece) offer(task.end, {.thread = task.thread});
    }
    for (const Index index : dependencies_.order()) {
      if (is_timed_work(process_.commands[index])) offer(process_.commands[index].end, {index});
    }
    return place;
  }

  /// Steps never overlap, even where stamps do.
  void add(PathStep step) {
    step.end = std::min(step.end, now_);
    now_ = step.start = std::min(step.start, step.end);
    const Interval shown = account_.run.window().within({step.start, step.end});
    if (step.kind != StepKind::host) {
      if (shown.length() > 0 || account_.run.holds(step.start))
        path_.push_front({shown.begin, std::max(shown.begin, shown.end), step.index, step.kind});
      return;
    }
    std::ptrdiff_t added = 0;
    pauses_.split(shown, [&](const Interval& piece, bool is_paused) {
      path_.insert(path_.begin() + added++,
                   {piece.begin, piece.end, step.index, is_paused ? StepKind::unrecorded : StepKind::host});
    });
  }

  std::optional<Place> go_to(const Blocker& blocker) {
    now_ = std::min(now_, blocker.until);
    if (blocker.command != kNone)
      return is_visited_[blocker.command] ? std::nullopt : std::optional(Place{blocker.command});
    const Index thread = process_.user_events[blocker.user_event].set_by_thread;
    return thread != kNone ? std::optional(Place{.thread = thread}) : std::nullopt;
  }

  std::optional<Place> from_command(Index index) {
    const timeline::Command& command = process_.commands[index];
    is_visited_[index] = true;
    add({command.start, command.end, index, StepKind::command});
    const timeline::Call& enqueue = process_.calls[command.call];
    if (const Interval delay = account_.compiling.delay_of(index); delay.length() > 0)
      add({delay.begin, delay.end, enqueue.thread, StepKind::build});
    const Blocker& blocker = dependencies_.blocker_of(index);
    if (blocker.until >= command.queued) return go_to(blocker);
    now_ = std::min(now_, enqueue.begin);
    return Place{.thread = enqueue.thread};
  }

  /// The thread's latest wait that ended by now, of those that began before what they waited for had ended.
  const HostWait* last_wait(Index thread, Nanoseconds not_before) const {
    const std::span<const HostWait> waits = dependencies_.waits_of(thread);
    for (auto wait = std::ranges::upper_bound(waits, now_, {}, &HostWait::end); wait != waits.begin();) {
      if ((--wait)->end < not_before) break;
      if (wait->blocker.until >= wait->begin && wait->begin < now_) return &*wait;
    }
    return nullptr;
  }

  std::optional<Place> from_thread(Index thread) {
    const std::vector<PathStep>& steps = work_[thread];
    auto after = std::ranges::upper_bound(steps, now_, {}, &PathStep::end);
    while (after != steps.begin() && after[-1].start >= now_) --after;
    const PathStep* work = after != steps.begin() && after[-1].end > first_ ? &after[-1] : nullptr;
    if (const HostWait* wait = last_wait(thread, work != nullptr ? work->end : first_)) {
      add({wait->end, now_, thread, StepKind::host});
      now_ = std::min(now_, std::max(wait->begin, wait->end - 1));  // Every turn goes back, so the walk ends.
      if (wait->for_thread == kNone) return go_to(wait->blocker);
      now_ = std::min(now_, wait->blocker.until);
      return Place{.thread = wait->for_thread};
    }
    add({work != nullptr ? work->end : first_, now_, thread, StepKind::host});
    if (work == nullptr) return {};
    if (work->kind == StepKind::task) return from_task(*work, thread);
    add(*work);
    return Place{.thread = thread};
  }

  std::optional<Place> from_task(PathStep step, Index thread) {
    const timeline::Task& task = process_.tasks[step.index];
    if (const Index piece = last_piece_[task.id]; piece != kNone) step.index = piece;
    add(step);
    // A task that runs where nothing else does was started by its layer's read, if there was one.
    const std::vector<Index>& commands = commands_in_[task.scope];
    const auto after =
        std::ranges::upper_bound(commands, task.begin, {}, [&](Index index) { return process_.commands[index].end; });
    if (after != commands.begin()) {
      const timeline::Command& read = process_.commands[after[-1]];
      if (read.work == trace::Work::read && process_.calls[read.call].thread != thread)
        return go_to({read.end, after[-1]});
    }
    return Place{.thread = thread};
  }

  const Account& account_;
  const Process& process_;
  const Dependencies& dependencies_;
  Cover pauses_;
  std::vector<std::vector<PathStep>> work_;  ///< Each thread's builds and tasks, by their ends.
  std::unordered_map<trace::Id, Index> last_piece_;
  std::unordered_map<Index, std::vector<Index>> commands_in_;  ///< For the scopes that have tasks.
  std::vector<bool> is_visited_;
  Nanoseconds first_ = Blocker::kNever;
  Nanoseconds now_ = 0;
  std::deque<PathStep> path_;
};

}  // namespace

std::deque<PathStep> critical_path(const Account& account) { return PathWalk(account).run(); }

std::string_view name_of(const Process& process, const PathStep& step) {
  if (step.kind == StepKind::command) return process.name_of(process.commands[step.index]);
  return step.kind == StepKind::task ? process.labels[process.tasks[step.index].name].name : name_of(step.kind);
}

std::string_view name_of(PathStep::Kind kind) {
  constexpr std::array kNames{"command", "task", "build", "host", "unrecorded"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace kernlap::analysis
