#pragma once

#include <deque>

#include "analyse/account/survey.hpp"

namespace kernlap::cli {

/// `run --snapshot-above`: looks for a command or an iteration that takes too long, and then copies the trace.
class SnapshotTrigger : public analysis::Fold {
 public:
  /// `kept` is the time of --keep, or 0.
  SnapshotTrigger(Nanoseconds limit, Nanoseconds kept);

  /// Throws Error.
  void take_snapshot_if_due(const std::filesystem::path& folder);
  std::size_t snapshots() const { return count_; }

 private:
  void add_process(const analysis::ProcessRun& part) override;
  void note(Nanoseconds time, Nanoseconds moment, std::string_view what);

  const Nanoseconds limit_;
  const Nanoseconds least_interval_;
  Nanoseconds longest_ = 0;  ///< Since the last snapshot.
  std::string reason_;
  Nanoseconds next_allowed_ = 0;
  std::size_t count_ = 0;
  std::deque<std::filesystem::path> taken_;
};

/// The local date and time, as 2031-04-05T03:00:07.
std::string time_of_day();

}  // namespace kernlap::cli
