#include "analyse/live/follower.hpp"

namespace kernlap::live {
namespace {

using timeline::Timing;

/// A record may be written a little after its own time.
constexpr Nanoseconds kLatestRecord = 250'000'000;
/// A command that is unfinished for longer no longer holds up the account of the wall time.
constexpr Nanoseconds kLongestHold = 10'000'000'000;

Nanoseconds moved(Nanoseconds time, Nanoseconds step) { return time == timeline::kEarliest ? time : time + step; }

}  // namespace

timeline::Outline Follower::catch_up(std::span<const std::filesystem::path> files,
                                     std::span<analysis::Fold* const> folds) {
  const Nanoseconds now = host_now();
  const timeline::Source source(files, {.names_stacks = false, .cache = &cache_});
  const Nanoseconds origin = source.outline().origin;
  Nanoseconds from = since_;
  for (const auto& [identity, progress] : processes_) {
    if (progress.is_held_back) from = std::min(from, progress.accounted_until);
  }

  std::map<std::uint64_t, Progress> next;
  for (const timeline::Batch& batch : source.plan(moved(from, -origin), timeline::kLatest)) {
    timeline::Timeline timeline = source.load(batch);
    for (timeline::Process& process : timeline.processes) {
      const auto [entry, is_new] = next.try_emplace(process.identity);
      if (is_new) entry->second.accounted_until = processes_[process.identity].accounted_until;
      take_news(process, origin, entry->second);
    }
    const analysis::Run run(timeline);
    analysis::Survey(run).feed(folds);
  }
  std::erase_if(processes_, [&](const auto& entry) { return entry.second.has_ended; });
  for (auto& [identity, progress] : next) {
    std::ranges::sort(progress.counted);
    processes_[identity] = std::move(progress);
  }
  since_ = now - kLatestRecord;
  return source.outline();
}

void Follower::take_news(timeline::Process& process, Nanoseconds origin, Progress& next) {
  const std::vector<trace::Id>& counted = processes_[process.identity].counted;
  Nanoseconds until = process.slice.is_last() ? process.end + 1 : process.slice.end;
  next.is_held_back = false;
  next.has_ended = !process.is_running;
  for (timeline::Command& command : process.commands) {
    const timeline::Call& enqueue = process.calls[command.call];
    const bool is_unfinished = command.timing == Timing::unfinished;
    if (is_unfinished && process.is_running) {
      command.is_own = false;
      if (process.end - enqueue.begin > kLongestHold || enqueue.begin >= until) continue;
      until = enqueue.begin;
      next.is_held_back = true;
      continue;
    }
    const bool was_watched = command.timing != Timing::unsampled && command.timing != Timing::no_event;
    const Nanoseconds over = was_watched && !is_unfinished ? command.over_by : enqueue.end;
    command.is_own &= is_unfinished || over + origin >= since_;
    if (command.is_own) next.counted.push_back(command.id);
    command.is_own &= !std::ranges::binary_search(counted, command.id);
  }
  const Nanoseconds begin = moved(next.accounted_until, -origin);
  until = std::max(until, begin);
  process.slice.begin = begin;
  process.slice.end = until;
  process.slice.is_live = true;
  next.accounted_until = until + origin;
}

}  // namespace kernlap::live
