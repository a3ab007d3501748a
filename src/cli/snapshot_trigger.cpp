#include "cli/snapshot_trigger.hpp"

#include <fmt/chrono.h>

#include "analyse/account/dependencies.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "trace/folder.hpp"
#include "trace/live_trace.hpp"

namespace kernlap::cli {
namespace {

constexpr Nanoseconds kShortestInterval = 10'000'000'000;
constexpr Nanoseconds kLongestInterval = 60'000'000'000;
constexpr std::size_t kMostSnapshots = 10;

}  // namespace

std::string time_of_day() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", *localtime_r(&now, &local));
}

SnapshotTrigger::SnapshotTrigger(Nanoseconds limit, Nanoseconds kept)
    : limit_(limit),
      least_interval_(kept != 0 ? std::clamp(kept / 2, kShortestInterval, kLongestInterval) : kLongestInterval) {}

void SnapshotTrigger::add_process(const analysis::ProcessRun& part) {
  for (const timeline::Command& command : part.process.commands) {
    if (command.is_own && analysis::is_timed_work(command) && command.duration > limit_)
      note(command.duration, command.start, part.process.name_of(command));
  }
  for (const analysis::Interval& iteration : part.iterations()) {
    if (iteration.length() > limit_) note(iteration.length(), iteration.begin, "an iteration");
  }
}

void SnapshotTrigger::note(Nanoseconds time, Nanoseconds moment, std::string_view what) {
  if (time <= longest_) return;
  longest_ = time;
  reason_ = fmt::format("{} took {}, from {:.3f}s on", what, format_duration(time), static_cast<double>(moment) / 1e9);
}

void SnapshotTrigger::take_snapshot_if_due(const std::filesystem::path& folder) {
  if (longest_ == 0 || host_now() < next_allowed_) return;
  longest_ = 0;
  next_allowed_ = host_now() + least_interval_;
  const std::string now = time_of_day();
  std::string stamp = now;
  std::erase(stamp, ':');
  std::filesystem::path copy = std::filesystem::absolute(folder).lexically_normal();
  if (!copy.has_filename()) copy = copy.parent_path();
  if (copy.extension() == ".kernlap") copy.replace_extension();
  copy += fmt::format(".{}.kernlap", stamp);
  if (exists(copy)) return;  // Another rank has taken it.
  trace::LiveTrace(folder).copy_to(copy, fmt::format("This is a snapshot, taken at {} because {}.", now, reason_));
  print_error(fmt::format("{}. There is a snapshot in {}.", reason_, shell_word(copy.string())));
  ++count_;
  taken_.push_back(copy);
  if (taken_.size() <= kMostSnapshots) return;
  const std::filesystem::path oldest = taken_.front();
  taken_.pop_front();
  trace::remove_snapshot(oldest);
}

}  // namespace kernlap::cli
