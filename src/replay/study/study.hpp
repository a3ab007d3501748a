// All that `kernlap replay` learnt about one capture.
#pragma once

#include <optional>

#include "replay/job/sources.hpp"

namespace kernlap::replay {

/// A variant's time over that of the launch as captured.
struct Verdict {
  std::string_view word;  ///< "faster", "slower", "same" or "unclear".
  double ratio = 1;
  double lowest = 1;  ///< These two bound its 95% interval.
  double highest = 1;
};

/// One variant, checked and timed.
struct Trial {
  Variant variant;
  Result result;

  /// The one that the kernel requires, or else the variant's.
  const Sizes& local_size() const { return result.requires_local_size ? result.local_size : variant.local_size; }
  std::optional<Nanoseconds> median() const;
  /// Only after a race.
  std::optional<Nanoseconds> rival_median() const;
  std::optional<Verdict> verdict() const;
  bool differs() const { return result.comparison.mismatch.count > 0; }
  /// It ran, and its outputs were right each time.
  bool is_sound() const { return !result.has_failed() && !differs() && result.between_repeats.mismatch.count == 0; }
};

struct Study {
  std::string file;  ///< The capture's.
  captured::Launch launch;
  std::optional<Nanoseconds> original;  ///< Its time in the program.
  std::optional<Nanoseconds> typical;   ///< The median of the others there with its kernel, sizes and scalar arguments.

  /// One, or each candidate of a sweep, with the sound ones first and the fastest of those first.
  std::vector<Trial> trials;
  bool is_sweep = false;

  // These are of the first trial. Each is empty if it was not asked for.
  std::vector<SourceUnit> sources;
  std::optional<Result> inspection;
  std::optional<Result> counting;
  std::optional<Result> checking;
  bool has_checked_races = false;

  /// "blur:3".
  std::string title() const;
  const Trial& trial() const { return trials.front(); }
  bool has_outputs() const;
  /// Then a kernel that does nothing would match too.
  bool changes_nothing() const;
  /// Of the work-items.
  double items() const { return product_of(trial().variant.global_size); }
  /// With what the maker's compiler added.
  const KernelNeeds& needs() const;
  std::optional<Occupancy> occupancy() const;
  /// Null without them.
  const Result* counts() const;
  /// The one with the lines' counts: the device's own if there are such, or else the simulated ones. Null for none.
  const Result* line_source() const;
  bool has_measured_lines() const { return inspection && !inspection->lines.empty(); }
  /// The share of a warp's work-items that ran a line's instructions together.
  double active_share(const LineCounts& line) const;
  /// Empty if that line is not known.
  std::string_view text_of(const std::string& file_name, std::uint64_t line) const;
};

}  // namespace kernlap::replay
