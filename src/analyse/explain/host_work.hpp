#pragma once

#include "analyse/account/host_profile.hpp"

namespace kernlap::analysis {

/// Where in the program the host's own work lies. Those of several processes add up.
class HostWork {
 public:
  void add(const timeline::Process& process, const HostProfile& profile);

  /// Sentences that each begin with a space. Empty without stacks.
  std::string text() const;
  /// The busiest functions at their busiest lines, and then the calls on either side of the work.
  std::vector<timeline::Frame> sites() const;

 private:
  struct Function {
    Nanoseconds time = 0;
    SiteTimes lines;
  };
  /// By their frames, without lines.
  using Functions = std::map<timeline::Frame, Function>;
  struct Busy {
    timeline::Frame site;
    double share;
  };

  std::vector<Busy> busiest(const Functions& functions) const;
  /// Those of other threads, if this one mostly waited.
  std::vector<Busy> busiest_elsewhere() const;

  Nanoseconds time_ = 0;
  Functions own_thread_;
  Functions other_threads_;
  Nanoseconds running_ = 0;  ///< What the thread's native samples stand for.
  bool has_native_samples_ = false;
  std::map<std::array<timeline::Frame, 2>, Nanoseconds> between_;
};

}  // namespace kernlap::analysis
