#pragma once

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

  std::size_t path_process = 0;  ///< The one that ended last.
  std::deque<PathStep> critical_path;

  /// What cannot be said, and why. The timeline's own warnings are not repeated.
  std::vector<std::string> warnings;

  /// A build log may quote source code.
  void drop_build_logs();
};

/// Throws Error for a what-if that the run cannot answer.
Explanation explain(const Run& run, std::span<const WhatIf> what_ifs = {});

}  // namespace kernlap::analysis
