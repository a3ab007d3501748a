#include "analyse/account/hand_offs.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

// Waking a thread takes tens of microseconds, so a shorter silence cannot be told from work.
constexpr Nanoseconds kShortestSilence = 200'000;

/// A stretch in which a thread made no call and ran no task.
struct Silence : Interval {
  Index thread = 0;
  bool is_first = false;      ///< The thread had done nothing yet, and may not have existed.
  bool ends_in_wait = false;  ///< So the thread did not know yet that the device had finished.
};

/// In the order of their beginnings. The last of each thread has no end.
std::vector<Silence> silences_of(const Process& process) {
  std::vector<std::vector<Interval>> tasks(process.threads.size());
  for (const timeline::Task& task : process.tasks) tasks[task.thread].push_back({task.begin, task.end + 1});
  std::vector<Cover> in_tasks(tasks.begin(), tasks.end());
  std::vector<bool> blocks(process.calls.size());
  for (const timeline::Command& command : process.commands) blocks[command.call] = command.blocking;
  for (const HostWait& wait : waiting_calls(process)) blocks[wait.call] = true;

  std::vector<Silence> silences;
  std::vector<Nanoseconds> silent_since(process.threads.size(), process.begin - 1);
  const auto add = [&](Index thread, Nanoseconds until, bool ends_in_wait) {
    in_tasks[thread].split({silent_since[thread], until}, [&](const Interval& piece, bool is_in_task) {
      if (!is_in_task && piece.length() >= kShortestSilence)
        silences.push_back({piece, thread, piece.begin < process.begin, ends_in_wait && piece.end == until});
    });
  };
  for (Index index = 0; index < process.calls.size(); ++index) {
    const timeline::Call& call = process.calls[index];
    if (call.begin - silent_since[call.thread] >= kShortestSilence) add(call.thread, call.begin, blocks[index]);
    silent_since[call.thread] = std::max(silent_since[call.thread], call.end);
  }
  for (Index thread = 0; thread < process.threads.size(); ++thread) add(thread, Blocker::kNever / 2, false);
  std::ranges::stable_sort(silences, {}, &Silence::begin);
  return silences;
}

/// The commands whose events the program held and after which nothing ran for a while, by their ends.
std::vector<Index> last_of_bursts(const Process& process) {
  std::vector<Index> commands;
  if (std::ranges::none_of(process.commands, &timeline::Command::program_has_event)) return commands;
  for (Index index = 0; index < process.commands.size(); ++index) {
    if (is_timed_work(process.commands[index])) commands.push_back(index);
  }
  std::ranges::stable_sort(commands, {}, [&](Index index) { return process.commands[index].end; });
  std::vector<Index> last;
  for (auto at = commands.begin(); at != commands.end(); ++at) {
    const timeline::Command& command = process.commands[*at];
    const bool drains = at + 1 == commands.end() || process.calls[process.commands[at[1]].call].begin >= command.end;
    if (drains && command.program_has_event) last.push_back(*at);
  }
  return last;
}

}  // namespace

std::vector<HostWait> find_hand_offs(const Process& process) {
  const std::vector<Silence> silences = silences_of(process);
  const std::vector<Index> drains = last_of_bursts(process);
  const Cover pauses = cover_of(process.pauses);
  std::vector<HostWait> waits;
  std::vector<Nanoseconds> waiting_less_working(process.threads.size());
  for (const Silence& silence : silences) {
    if (silence.end > process.end || pauses.overlap(silence) > 0) continue;
    HostWait wait{std::max(silence.begin, process.begin), silence.end, silence.thread};
    const auto drained =
        std::ranges::upper_bound(drains, silence.end, {}, [&](Index index) { return process.commands[index].end; });
    if (drained != drains.begin() && !silence.ends_in_wait)
      wait.blocker = {process.commands[drained[-1]].end, drained[-1]};
    // The thread that fell silent last may have handed its work on.
    const auto later = std::ranges::upper_bound(silences, silence.end, {}, &Silence::begin);
    if (const Silence& other = later[-1]; other.thread != silence.thread && !other.is_first &&
                                          other.end >= silence.end && other.begin > wait.blocker.until) {
      wait.blocker = {other.begin};
      wait.for_thread = other.thread;
    }
    const bool is_prompt = silence.end - std::max(kShortestSilence / 2, silence.length() / 8) <= wait.blocker.until;
    const bool is_wait = wait.blocker.until > wait.begin && (silence.is_first || is_prompt);
    if (is_wait) waits.push_back(wait);
    if (!silence.is_first) waiting_less_working[silence.thread] += is_wait ? silence.length() : -silence.length();
  }
  // A thread that mostly works in its silences follows another now and then by chance.
  std::erase_if(waits, [&](const HostWait& wait) {
    return wait.for_thread != kNone && wait.begin > process.begin && waiting_less_working[wait.thread] < 0;
  });
  return waits;
}

}  // namespace kernlap::analysis
