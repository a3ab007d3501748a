#include "analyse/predict/replay.hpp"

#include <numeric>
#include <utility>

#include "base/ranks.hpp"

namespace kernlap::analysis {

using timeline::Command;
using timeline::Index;
using timeline::kNone;

/// One replay. It goes through the run in the order of time, and keeps how much sooner each thing has now happened.
class Replay::Pass {
 public:
  Pass(const Replay& replay, const Change& change)
      : replay_(replay),
        process_(replay.process_),
        graph_(replay.account_.dependencies),
        change_(change),
        saved_(process_.commands.size() + process_.user_events.size()),
        last_on_device_(process_.devices.size(), kNone) {
    for (Index thread = 0; thread < process_.threads.size(); ++thread)
      threads_.push_back({.at = process_.begin, .waits = graph_.waits_of(thread)});
  }

  Nanoseconds run() {
    auto enqueue = graph_.order().begin();
    for (Index position = 0; position < process_.calls.size(); ++position) {
      const Index index = replay_.calls_.empty() ? position : replay_.calls_[position];
      const timeline::Call& call = process_.calls[index];
      catch_up(call.begin);
      Thread& thread = advance(call.thread, call.begin);
      for (; enqueue != graph_.order().end() && process_.commands[*enqueue].call == index; ++enqueue) {
        saved_[*enqueue] = thread.saved;
        thread.has_work = true;
      }
      thread.last_active = std::max(thread.last_active, call.end);
      if (call.end <= thread.at || (!thread.waits.empty() && thread.waits.front().begin <= call.begin)) continue;
      if (change_.call) thread.saved += change_.call(index);
      thread.at = call.end;
    }
    catch_up(Blocker::kNever);
    return saving_at_end();
  }

 private:
  struct Thread {
    Nanoseconds at = 0;  ///< How far it has been replayed.
    Nanoseconds saved = 0;
    Nanoseconds last_active = 0;
    bool has_work = false;
    std::span<const HostWait> waits;  ///< Those still to end.
  };

  /// The edges into one node, which happened at `time`.
  class Join {
   public:
    explicit Join(Nanoseconds time) : time_(time) {}

    void add(Nanoseconds end, Nanoseconds saved, Nanoseconds usual_delay) {
      const Nanoseconds delay = Interval{end, time_}.length();
      const Nanoseconds spare = std::max<Nanoseconds>(delay - usual_delay, 0);
      saved_ = std::min(saved_, saved + spare);
      if (std::pair(spare, delay) < std::pair(tightest_.spare, tightest_.delay)) tightest_ = {spare, delay, saved};
    }

    /// That of the edge which held the node up.
    Interval delay() const { return {time_ - tightest_.delay, time_}; }
    /// That edge keeps all of its delay, and the others only the usual one.
    Nanoseconds saved() const { return std::min(saved_, tightest_.saved); }

   private:
    struct Edge {
      Nanoseconds spare = Blocker::kNever;
      Nanoseconds delay = 0;
      Nanoseconds saved = 0;
    };
    Nanoseconds time_;
    Nanoseconds saved_ = Blocker::kNever;
    Edge tightest_;
  };

  /// Replays the commands, waits and user events that came before a call at `time`.
  void catch_up(Nanoseconds time) {
    const auto next_of = [](const auto& list, std::size_t done, auto time_of) {
      return done < list.size() ? time_of(list[done]) : Blocker::kNever;
    };
    while (time >= next_event_) {
      // A command comes after its own enqueue, even in the same nanosecond.
      const Nanoseconds command = next_of(replay_.commands_, commands_done_, [&](Index index) {
        return std::max(replay_.moment_of(index), process_.calls[process_.commands[index].call].begin + 1);
      });
      const Nanoseconds wait =
          next_of(replay_.waits_, waits_done_, [](const HostWait* one) { return std::max(one->end, one->begin + 1); });
      const Nanoseconds signal =
          next_of(replay_.signals_, signals_done_, [&](Index index) { return *process_.user_events[index].set; });
      next_event_ = std::min({command, wait, signal});
      if (next_event_ > time || next_event_ == Blocker::kNever) return;
      if (signal == next_event_) {
        set_user_event(replay_.signals_[signals_done_++]);
      } else if (command == next_event_) {
        run_command(replay_.commands_[commands_done_++]);
      } else {
        end_wait(*replay_.waits_[waits_done_++]);
      }
    }
  }

  /// Takes a thread through its own work, up to `time` or to a wait that it is in.
  Thread& advance(Index index, Nanoseconds time) {
    Thread& thread = threads_[index];
    if (!thread.waits.empty()) time = std::min(time, thread.waits.front().begin);
    if (change_.own_time) {
      replay_.not_own_time_.split({thread.at, time}, [&](const Interval& stretch, bool is_not_own) {
        if (!is_not_own) thread.saved += change_.own_time(index, stretch);
      });
    }
    thread.at = std::max(thread.at, time);
    return thread;
  }

  void set_user_event(Index index) {
    const timeline::UserEvent& event = process_.user_events[index];
    saved_[process_.commands.size() + index] =
        (event.set_by_thread != kNone ? advance(event.set_by_thread, *event.set).saved : 0) +
        (change_.user_event ? change_.user_event(event) : 0);
  }

  void run_command(Index index) {
    const Command& command = process_.commands[index];
    const bool is_timed = is_timed_work(command) && !process_.is_sampled();
    const Interval compile = is_timed ? replay_.account_.compiling.delay_of(index) : Interval();
    const Index device = process_.queues[command.queue].device;
    const Delays usual = is_timed ? replay_.usual_ : Delays();
    Join join(replay_.moment_of(index) - compile.length());
    join.add(process_.calls[command.call].begin, saved_[index], usual.after_enqueue);
    for (const Index source : graph_.sources(graph_.edges_of(index))) {
      const bool is_cut = change_.devices_are_independent && source < process_.commands.size() &&
                          process_.queues[process_.commands[source].queue].device != device;
      join.add(replay_.end_of_source(source), is_cut ? Blocker::kNever / 2 : saved_[source], usual.after_command);
    }
    if (!is_timed) {
      saved_[index] = join.saved();
      return;
    }
    if (const Index last = std::exchange(last_on_device_[device], index); last != kNone && replay_.is_serial_[device])
      join.add(process_.commands[last].end, saved_[last], usual.after_command);
    saved_[index] = join.saved();
    if (change_.launch) saved_[index] += change_.launch(index, join.delay());
    if (change_.compile_at_launch && compile.length() > 0) saved_[index] += change_.compile_at_launch(index, compile);
    if (change_.duration) saved_[index] += change_.duration(index);
  }

  void end_wait(const HostWait& wait) {
    Thread& thread = advance(wait.thread, wait.begin);
    // What the call would cost if it found its work done.
    const Nanoseconds cost = wait.call != kNone ? replay_.usual_.enqueue_call : 0;
    const Nanoseconds begin = std::min(thread.at, wait.end);
    if (change_.skips_wait && change_.skips_wait(wait)) {
      const bool enqueues =
          wait.call != kNone && process_.functions[process_.calls[wait.call].function].starts_with("clEnqueue");
      thread.saved += std::max<Nanoseconds>(wait.end - begin - (enqueues ? cost : 0), 0);
    } else {
      Join join(wait.end);
      join.add(begin, thread.saved, cost);
      for (const Index source : graph_.sources(wait.edges))
        join.add(replay_.end_of_source(source), saved_[source], replay_.usual_.waking);
      if (wait.for_thread != kNone)
        join.add(wait.blocker.until, advance(wait.for_thread, wait.blocker.until).saved, replay_.usual_.waking);
      thread.saved = join.saved();
    }
    thread.at = std::max(thread.at, wait.end);
    if (!thread.waits.empty()) thread.waits = thread.waits.subspan(1);
  }

  /// The thread that was active last takes the process to its end. It cannot end before the others, or the device.
  /// Threads that give the device no work, such as a driver's for callbacks, hold nothing up.
  Nanoseconds saving_at_end() {
    if (threads_.empty()) return 0;
    for (Thread& thread : threads_) {
      if (!thread.has_work && !process_.commands.empty()) thread.last_active = 0;
    }
    for (const timeline::Task& task : process_.tasks)
      threads_[task.thread].last_active = std::max(threads_[task.thread].last_active, task.end);
    const Nanoseconds end = replay_.account_.run.whole_phase(kTeardown).end;
    const auto last =
        static_cast<Index>(std::ranges::max_element(threads_, {}, &Thread::last_active) - threads_.begin());
    Nanoseconds active_until = threads_[last].last_active;
    // If it ends hard on the heels of its last command, it waited for that without a call.
    const Nanoseconds work_end = replay_.account_.run.whole_phase(kSteady).end;
    if (work_end > active_until && end - work_end <= (end - active_until) / 8) active_until = end;
    Join join(active_until);
    for (Index index = 0; index < threads_.size(); ++index) {
      if (const Nanoseconds until = threads_[index].last_active; until > 0 || index == last)
        join.add(until, advance(index, until).saved, 0);
    }
    // A program may leave without waiting for its last commands, which then need not end before its last call.
    Nanoseconds by_late_commands = Blocker::kNever;
    for (const Index index : replay_.account_.by_start) {
      const Nanoseconds over = process_.commands[index].end;
      if (over <= active_until) join.add(over, saved_[index], 0);
      if (over > active_until) by_late_commands = std::min(by_late_commands, saved_[index] + (end - over));
    }
    threads_[last].saved = join.saved();
    return std::min(advance(last, end).saved, by_late_commands);
  }

  const Replay& replay_;
  const timeline::Process& process_;
  const Dependencies& graph_;
  const Change& change_;
  /// For each source. Until a command has run, it is that of its enqueue.
  std::vector<Nanoseconds> saved_;
  std::vector<Thread> threads_;
  std::vector<Index> last_on_device_;
  std::size_t commands_done_ = 0;
  std::size_t waits_done_ = 0;
  std::size_t signals_done_ = 0;
  Nanoseconds next_event_ = std::numeric_limits<Nanoseconds>::min();
};

Replay::Replay(const Account& account)
    : account_(account), process_(account.process), is_serial_(process_.devices.size(), true) {
  std::vector<Interval> not_own;
  not_own.reserve(process_.pauses.size() + process_.collections.size());
  for (const timeline::Pause& pause : process_.pauses) not_own.push_back({pause.begin, pause.end});
  for (const timeline::Collection& collection : process_.collections)
    not_own.push_back({collection.begin, collection.end});
  not_own_time_ = Cover(std::move(not_own));
  order_events();
  measure_delays();
}

Nanoseconds Replay::saving(const Change& change) const { return Pass(*this, change).run(); }

/// Its start. One without times is taken to pass at once, as soon as it is ready.
Nanoseconds Replay::moment_of(Index index) const {
  const Command& command = process_.commands[index];
  if (is_timed_work(command) && !process_.is_sampled()) return command.start;
  return std::clamp(account_.dependencies.blocker_of(index).until, process_.calls[command.call].begin,
                    std::max(process_.end, process_.calls[command.call].begin));
}

Nanoseconds Replay::end_of_source(Index source) const {
  if (source >= process_.commands.size())
    return process_.user_events[source - process_.commands.size()].set.value_or(process_.end);
  const Command& command = process_.commands[source];
  return is_timed_work(command) && !process_.is_sampled() ? command.end : moment_of(source);
}

void Replay::order_events() {
  commands_ = account_.dependencies.order();
  const auto moment = [&](Index index) { return moment_of(index); };
  if (!std::ranges::is_sorted(commands_, {}, moment)) std::ranges::stable_sort(commands_, {}, moment);
  if (!std::ranges::is_sorted(process_.calls, {}, &timeline::Call::begin)) {
    calls_.resize(process_.calls.size());
    std::iota(calls_.begin(), calls_.end(), 0);
    std::ranges::stable_sort(calls_, {}, [&](Index index) { return process_.calls[index].begin; });
  }
  for (const HostWait& wait : account_.dependencies.waits()) waits_.push_back(&wait);
  std::ranges::stable_sort(waits_, {}, &HostWait::end);
  for (Index index = 0; index < process_.user_events.size(); ++index) {
    if (process_.user_events[index].set) signals_.push_back(index);
  }
  std::ranges::stable_sort(signals_, {}, [&](Index index) { return *process_.user_events[index].set; });
}

void Replay::measure_delays() {
  constexpr std::size_t kEnoughSamples = 50'000;
  // What NVIDIA and PoCL take between two queued commands, for a run that never queued one behind another.
  constexpr Nanoseconds kBackToBack = 3'000;
  // A median above this comes from a run that mostly compiled.
  constexpr Nanoseconds kLongestUsual = 200'000;
  std::vector<Nanoseconds> after_enqueue, after_command, waking, enqueue_call;
  const auto sample = [&](std::vector<Nanoseconds>& samples, Nanoseconds delay) {
    if (samples.size() < kEnoughSamples) samples.push_back(std::clamp<Nanoseconds>(delay, 0, kLongestUsual));
  };
  std::vector<Nanoseconds> busy_until(process_.devices.size(), std::numeric_limits<Nanoseconds>::min());
  for (const Index index : account_.by_start) {
    const Command& command = process_.commands[index];
    const timeline::Call& enqueue = process_.calls[command.call];
    const Index device = process_.queues[command.queue].device;
    if (command.start < busy_until[device]) is_serial_[device] = false;
    const Nanoseconds ready = std::max(account_.dependencies.blocker_of(index).until, busy_until[device]);
    if (ready <= enqueue.begin) sample(after_enqueue, command.start - enqueue.begin);
    if (ready > enqueue.end) sample(after_command, command.start - std::min(ready, command.start));
    if (!command.blocking) sample(enqueue_call, enqueue.end - enqueue.begin);
    busy_until[device] = std::max(busy_until[device], command.end);
  }
  for (const HostWait* wait : waits_) {
    if (wait->blocker.until > wait->begin && wait->blocker.until <= wait->end)
      sample(waking, wait->end - wait->blocker.until);
  }
  const auto usual = [](std::vector<Nanoseconds>& samples, Nanoseconds otherwise) {
    return samples.empty() ? otherwise : median(samples);
  };
  usual_ = {usual(after_enqueue, 0), usual(after_command, kBackToBack), usual(waking, 0), usual(enqueue_call, 0)};
}

}  // namespace kernlap::analysis
