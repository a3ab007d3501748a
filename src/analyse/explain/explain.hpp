#pragma once

#include "analyse/account/iterations.hpp"
#include "analyse/explain/critical_path.hpp"
#include "analyse/table/table.hpp"

namespace kernlap::analysis {

/// A device's span runs from a process's first enqueue on it to the end of that process's last command there. With
/// several devices or processes, the totals are sums.
struct Explanation {
  // All are empty without usable stamps.
  std::optional<Nanoseconds> span;
  std::optional<Nanoseconds> busy;
  std::optional<Nanoseconds> setup;     ///< From the first record to the first enqueue.
  std::optional<Nanoseconds> overhead;  ///< kernlap's own time reading stamps, within the span.

  Table idle;         ///< cause, total_ns, share (of the span), meaning.
  Table devices;      ///< name, process, span_ns, busy_ns.
  Table iterations;   ///< A row for each process that has any: process, scope, count, commands, warm_up_ns, and so on.
  Table findings;     ///< The largest first: title, kind, at_stake_ns, share, evidence, advice.
  Table path_totals;  ///< name, kind, count, total_ns, share.

  std::vector<Iterations> iterations_of;  ///< For each process.
  std::size_t path_process = 0;           ///< The one that ended last.
  std::deque<PathStep> critical_path;

  /// What cannot be said, and why. The timeline's own warnings are not repeated.
  std::vector<std::string> warnings;
};

Explanation explain(const timeline::Timeline& timeline);

}  // namespace kernlap::analysis
