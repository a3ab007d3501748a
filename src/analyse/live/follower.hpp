#pragma once

#include "analyse/account/survey.hpp"

namespace kernlap::live {

/// Gives folds what a growing trace has gained. A command counts once, when it is over. The trace's processes must be
/// on this machine.
class Follower {
 public:
  /// Gives what the trace is like now. Throws Error.
  timeline::Outline catch_up(std::span<const std::filesystem::path> files, std::span<analysis::Fold* const> folds);

 private:
  /// Its times, like all that last from round to round, are the host's.
  struct Progress {
    Nanoseconds accounted_until = timeline::kEarliest;
    bool is_held_back = false;  ///< It has later records, which a command that is still running keeps from counting.
    bool has_ended = false;
    std::vector<trace::Id> counted;  ///< Sorted: the commands that the last round found to be over.
  };
  void take_news(timeline::Process& process, Nanoseconds origin, Progress& next);

  trace::IndexCache cache_;
  Nanoseconds since_ = timeline::kEarliest;      ///< Whatever was over before this has been counted.
  std::map<std::uint64_t, Progress> processes_;  ///< By their files' identities.
};

}  // namespace kernlap::live
