// Where a process finds its run's trace, and how it tells the run that it could not.
#pragma once

#include <cstdint>
#include <string>

namespace kernlap::trace {

struct Destination {
  std::string folder;  ///< Absolute.
  std::string prefix;  ///< What the names of the run's files begin with.
  /// Leads to the folder, even after that is moved, for as long as `kernlap run` lasts. Empty without such a run.
  std::string link = {};
  int missed_list = -1;  ///< The id of the run's MissedProcesses.

  /// The folder or the link, whichever holds the run's trace now. Empty, with errno, if neither does.
  std::string locate() const;
  /// Adds the calling process to the run's MissedProcesses, if the run is still there.
  void report_missed(int error) const;
};

/// The processes of a run that could not create their file. It is System V shared memory, because such a process may
/// have changed its user or its root, or have run out of descriptors.
struct MissedProcesses {
  std::uint64_t run_hash;  ///< Of the prefix. Once the run has ended, the id may be another program's.
  std::uint32_t count;
  std::int32_t first_error;
  char first_name[16];
};

}  // namespace kernlap::trace
