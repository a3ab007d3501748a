#pragma once

#include "analyse/account/survey.hpp"
#include "analyse/explain/critical_path.hpp"
#include "analyse/predict/what_if.hpp"

namespace kernlap::analysis {

/// With several processes, the totals are sums.
struct Explanation {
  Nanoseconds wall = 0;
  Table account;                         ///< phase, cause, total_ns, share, meaning. It adds up to `wall`.
  Table phases;                          ///< phase, total_ns.
  std::optional<Nanoseconds> predicted;  ///< The wall time after the what-ifs, if there were any.

  // A device's span runs from a process's first enqueue on it to the end of that process's last command there. These
  // are sums over devices, and are empty without usable stamps.
  std::optional<Nanoseconds> span;
  std::optional<Nanoseconds> busy;
  std::optional<Nanoseconds> setup;
  std::optional<Nanoseconds> overhead;  ///< kernlap's own time reading stamps, within the span.
  Table idle;                           ///< cause, total_ns, share (of the span), meaning.
  Table devices;                        ///< name, process, span_ns, busy_ns.

  Table iterations;
  /// The largest saving first: title, kind, at_stake_ns, share, evidence, advice, phase, saving_ns, assumption, name,
  /// log.
  Table findings;
  std::vector<std::vector<timeline::Frame>> sites;  ///< For each finding.
  std::string hint;                                 ///< How to learn more, if there is a way.
  Table path_totals;                                ///< name, kind, count, total_ns, share.

  /// The one that ended last: its position in the timeline, or in a stream its number.
  std::size_t path_process = 0;
  std::deque<PathStep> critical_path;  ///< Empty for a stream.
  double quantile_error = 0;           ///< See Durations.

  /// What cannot be said, and why. The timeline's own warnings are not repeated.
  std::vector<std::string> warnings;

  /// A build log may quote source code.
  void drop_build_logs();
};

/// It throws Error for a what-if that the run cannot answer.
std::unique_ptr<Gatherer<Explanation>> explainer(std::span<const WhatIf> what_ifs = {});

inline Explanation explain(const Survey& survey, std::span<const WhatIf> what_ifs = {}) {
  return survey.gather(explainer(what_ifs));
}

}  // namespace kernlap::analysis
