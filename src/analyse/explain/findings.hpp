// A finding is evidence, and a change to the run's graph. It is worth what replaying the changed graph saves.
#pragma once

#include <deque>

#include "analyse/predict/replay.hpp"

namespace kernlap::analysis {

/// What a finding is made from. Those of several processes add up.
struct Evidence {
  Nanoseconds time = 0;
  std::int64_t count = 0;
  Interval longest;
  std::map<std::string, Nanoseconds, std::less<>> by_name;
  SiteTimes sites;

  void add(const Interval& stretch, std::string_view name = {}, const timeline::Frame* site = nullptr) {
    add(stretch.length(), stretch, name, site);
  }
  /// `more` is a part of `stretch`.
  void add(Nanoseconds more, const Interval& stretch, std::string_view name = {},
           const timeline::Frame* site = nullptr);
  /// "a (3ms), b (1ms) and 4 more".
  std::string largest() const;
  /// "once, for 2.00s", or "50 times, for 1.00ms on average".
  std::string how_often() const;
};

struct Finding {
  std::string kind;
  Phase phase = kSteady;
  std::string title;
  std::string evidence;
  std::string advice;
  std::optional<Nanoseconds> at_stake = {};  ///< The time that its evidence took. Empty if it costs no time.
  std::optional<Nanoseconds> saving = {};    ///< Never more than that.
  std::string assumption = {};               ///< What the saving is for: "if it took half the time".
  std::string name = {};                     ///< Of its kernel, if it is about one.
  std::string log = {};                      ///< Of a failed build.
  std::vector<timeline::Frame> sites = {};   ///< Where to look, the best first.
};

/// One process, ready to be asked.
struct Replayable {
  explicit Replayable(const ProcessRun& run) : account(run), replay(account) {}
  Account account;
  Replay replay;
};

/// What a saving is measured against.
struct Yardstick {
  Nanoseconds wall = 0;
  Nanoseconds steady = 0;

  /// Whether it would be listed: it must be a twentieth of the steady state, or for another phase, of the whole run.
  bool matters(Nanoseconds time, Phase phase) const;
};

/// Gathers the findings of a batch.
class Findings {
 public:
  Findings(const Run& whole_run, const std::deque<Replayable>& all) : run(whole_run), processes(all) {}

  const Run& run;
  const std::deque<Replayable>& processes;

  /// As for the batch's Yardstick. In a stream a fifth of that is enough, because only the sum must matter.
  bool matters(Nanoseconds time, Phase phase) const;

  /// Gives the change for the process at a position.
  using Fix = std::function<Change(std::size_t process)>;
  /// Lists it if replaying `fix` saves enough.
  void propose(Finding finding, const Fix& fix);
  /// Lists it as it is.
  void state(Finding finding);

  std::vector<Finding> take() && { return std::move(found_); }

 private:
  std::vector<Finding> found_;
};

/// A kernel that takes less mostly waits to be launched.
inline constexpr Nanoseconds kLongerThanALaunch = 50'000;

/// A sentence of advice.
std::string how_to_replay(std::string_view kernel);

/// Empty unless its time stands out from that of all work.
std::optional<std::string> title_of_dominant(std::string_view kernel, Nanoseconds time, Nanoseconds all);

struct RankLoad {
  Nanoseconds busy = 0;  ///< In the steady state.
  std::string label;
};
std::optional<Finding> rank_imbalance(std::span<const RankLoad> ranks, const Yardstick& yardstick);

void find_failed_builds(Findings& findings);
void find_slow_builds(Findings& findings);
/// What the host did while the device was idle.
void find_idle_time(Findings& findings, Phase phase);
void find_allocations(Findings& findings);
void find_slow_kernels(Findings& findings);
void find_kernel_needs(Findings& findings);
void find_repeated_transfers(Findings& findings);
/// These two pass over a process that comes in several slices: see trends.hpp.
void find_drift(Findings& findings);
void find_leaks(Findings& findings);

}  // namespace kernlap::analysis
