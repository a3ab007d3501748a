// What `kernlap run` does while the program runs, so that the recorder need not: --keep, --metrics and
// --snapshot-above.
#pragma once

#include "analyse/export/metrics.hpp"
#include "analyse/live/follower.hpp"
#include "cli/commands.hpp"
#include "cli/launch/rounds.hpp"
#include "cli/snapshot_trigger.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {

/// A failure is printed once, and never reaches the program.
class Supervisor {
 public:
  static bool is_needed(const RunOptions& options);
  /// Throws Error if the metrics cannot be written. `rank` is of `kernlap run` itself.
  static std::filesystem::path checked_metrics_file(const RunOptions& options, std::optional<std::uint64_t> rank);

  Supervisor(const RunOptions& options, const trace::Claim& claim, trace::SizeLimit limit,
             std::filesystem::path metrics_file, std::optional<std::uint64_t> rank);

  /// Call it once the program has been started, which must not inherit our limit on open files.
  void start();
  /// Does all that is left to do.
  void finish();

 private:
  void take_round(bool follows);
  void follow();
  void attempt(const std::function<void()>& work);

  const trace::Claim& claim_;
  const std::filesystem::path metrics_file_;
  std::optional<live::Keeper> keeper_;
  std::optional<exporter::Metrics> metrics_;
  std::optional<SnapshotTrigger> trigger_;
  live::Follower follower_;
  std::set<std::string> said_;
  Rounds rounds_;
};

}  // namespace kernlap::cli
