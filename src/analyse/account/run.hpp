// A run, divided into phases once, and the part of it that the user asked about. Every answer starts from this.
#pragma once

#include <array>

#include "analyse/account/iterations.hpp"
#include "analyse/table/table.hpp"

namespace kernlap::analysis {

/// Setup ends at the first enqueue, the warm-up at the first steady iteration, and the steady state with the last
/// command. A process without iterations has no warm-up.
enum Phase : std::uint8_t { kSetup, kWarmUp, kSteady, kTeardown, kPhaseCount };
std::string_view name_of(Phase phase);

/// Times count from the trace's beginning, and negative ones from its end.
struct Selection {
  std::optional<Nanoseconds> from;
  std::optional<Nanoseconds> to;
  std::optional<Phase> phase;
  bool may_be_empty = false;

  bool is_whole() const { return !from && !to && !phase; }
  /// Without the phase. Throws Error if that is reversed, or outside the trace.
  Interval times_within(Nanoseconds end_of_trace) const;
  [[noreturn]] void refuse_as_empty() const;
};

/// One process, or a slice of it.
class ProcessRun {
 public:
  ProcessRun(const timeline::Process& recorded, const Interval& times, std::optional<Phase> phase,
             timeline::Index position = 0);

  const timeline::Process& process;
  const timeline::Index number;  ///< Tells it from the other processes, in every batch.

  /// The process's life, within the selection and the slice.
  Interval window() const { return selected_.within({bounds_.front(), bounds_.back()}); }
  /// The same, whatever the slice.
  Interval asked_window() const { return asked_.within({bounds_.front(), bounds_.back()}); }
  /// Within the window.
  Interval phase(Phase phase) const { return selected_.within(whole_phase(phase)); }
  Interval whole_phase(Phase phase) const { return {bounds_[phase], bounds_[phase + 1]}; }
  Phase phase_at(Nanoseconds time) const;

  /// What places a command in a phase or a window: its start, or without that its enqueue.
  Nanoseconds time_of(const timeline::Command& command) const;
  bool holds(Nanoseconds time) const { return selected_.holds(time); }
  bool holds(const timeline::Command& command) const {
    return command.is_own && (is_all_ || asked_.holds(time_of(command)));
  }
  /// Those that it holds, of the process's `calls`.
  std::int64_t count_calls() const;

  /// Those of the whole slice, with its margins.
  const Iterations& all_iterations() const { return iterations_; }
  /// The steady ones that end in the selection.
  std::span<const Interval> iterations() const { return std::span(iterations_.steady).subspan(first_, count_); }
  /// The same after the one before them, if that is an earlier slice's.
  std::span<const Interval> iterations_with_previous() const;
  std::size_t warm_up_commands() const { return warm_up_commands_; }
  /// Whether all its commands ran on GPUs.
  bool is_on_gpu() const;

 private:
  Iterations iterations_;
  std::array<Nanoseconds, kPhaseCount + 1> bounds_{};
  Interval asked_;
  Interval selected_;  ///< The same, within the slice.
  bool is_all_ = false;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::size_t warm_up_commands_ = 0;
};

/// A trace, or one batch of it.
struct Run {
  /// The timeline must outlive it. Throws Error if the selection is empty.
  Run(const timeline::Timeline& recorded, const Selection& asked = {});

  const timeline::Timeline& timeline;
  Selection selection;
  std::vector<ProcessRun> processes;

  /// The sum of the processes' windows.
  Nanoseconds wall() const;
  Nanoseconds length_of(Phase phase) const;
};

}  // namespace kernlap::analysis
