#pragma once

#include <set>

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

/// Says what the figures leave out, or cannot be trusted for.
class Warnings {
 public:
  /// Takes in one batch.
  void add(const Timeline& timeline);
  /// Puts them after those about the files.
  std::vector<std::string> after(std::vector<std::string> warnings, const Outline& outline) const;

  using Tally = std::map<std::string, std::uint64_t, std::less<>>;

 private:
  void add_commands(const Process& process);
  void add_clocks(const Process& process);
  /// Once for each.
  void add_process(const Process& process);
  void tell_of_control(std::vector<std::string>& warnings, const Outline& outline) const;
  void tell_of_processes(std::vector<std::string>& warnings) const;
  void tell_of_commands(std::vector<std::string>& warnings) const;
  void tell_of_clocks(std::vector<std::string>& warnings) const;

  Tally unfinished_, failed_, command_buffers_, refused_, failed_builds_, running_, cut_off_, unreturned_, in_enqueue_,
      unseen_;
  Tally below_a_tick_;  ///< By device: kernels and transfers that began and ended within one tick of its timer.
  std::map<std::pair<std::string, Timing>, Tally> untimed_;  ///< By device and cause.
  std::map<std::string, Device> devices_;                    ///< Many processes may use one.
  std::set<std::string> hosts_;
  std::vector<std::string> stored_;
  std::set<std::string> stored_sentences_;
  bool lost_records_ = false;
  std::uint64_t one_in_ = 1;
  std::optional<Nanoseconds> paused_;
  Nanoseconds capturing_ = 0;
};

}  // namespace kernlap::timeline
