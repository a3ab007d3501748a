// Predicts a run's length with one thing changed, by replaying its graph.
//
// Each thread's calls, each command and each wait keep their order, and everything that they had to wait for. The edge
// that held one up in the run keeps the delay that it had. Its other edges get the run's usual delay of their kind, and
// may take over. So a replay with no change gives the run as it was.
#pragma once

#include "analyse/account/account.hpp"

namespace kernlap::analysis {

/// Each function may be empty. Those that give a time give what is saved, which may be negative.
struct Change {
  std::function<Nanoseconds(timeline::Index command)> duration = {};
  /// Of the time that a ready command took to start, apart from any compiling.
  std::function<Nanoseconds(timeline::Index command, const Interval& delay)> launch = {};
  std::function<Nanoseconds(timeline::Index command, const Interval& delay)> compile_at_launch = {};
  /// Not asked for calls that wait.
  std::function<Nanoseconds(timeline::Index call)> call = {};
  /// Of a stretch that a thread spent outside OpenCL.
  std::function<Nanoseconds(timeline::Index thread, const Interval& stretch)> own_time = {};
  std::function<Nanoseconds(const timeline::UserEvent& event)> user_event = {};
  std::function<bool(const HostWait& wait)> skips_wait = {};
  bool devices_are_independent = false;
};

class Replay {
 public:
  explicit Replay(const Account& account);

  /// How much sooner the process would have ended.
  Nanoseconds saving(const Change& change) const;

 private:
  class Pass;

  /// The usual time from something's end to the start of what waited for it.
  struct Delays {
    Nanoseconds after_enqueue = 0;
    Nanoseconds after_command = 0;
    Nanoseconds waking = 0;
    Nanoseconds enqueue_call = 0;  ///< How long one takes that does not block.
  };

  Nanoseconds end_of_source(timeline::Index source) const;
  Nanoseconds moment_of(timeline::Index command) const;
  void order_events();
  void measure_delays();

  const Account& account_;
  const timeline::Process& process_;
  std::vector<timeline::Index> commands_;  ///< Each of these is in the order of time.
  std::vector<timeline::Index> calls_;     ///< Empty if the process's own order is that.
  std::vector<const HostWait*> waits_;
  std::vector<timeline::Index> signals_;
  /// For each device: it never ran two commands at once, so it may be unable to.
  std::vector<bool> is_serial_;
  Cover not_own_time_;  ///< Pauses, and kernlap's own work.
  Delays usual_;
};

}  // namespace kernlap::analysis
