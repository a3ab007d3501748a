// What a run's trace lacks, that only `kernlap run` itself can know.
#pragma once

#include <string>
#include <vector>

#include "trace/destination.hpp"

namespace kernlap::cli {

/// Owns the memory in which a run's processes say that they could not create their files.
class MissedProcessList {
 public:
  explicit MissedProcessList(const std::string& prefix);
  MissedProcessList(const MissedProcessList&) = delete;
  MissedProcessList& operator=(const MissedProcessList&) = delete;
  ~MissedProcessList();

  int id() const { return id_; }
  /// Empty if none was missed.
  std::string warning() const;

 private:
  int id_;
  trace::MissedProcesses* missed_ = nullptr;
};

/// The names of the run's processes that are still there, by the prefix in their environment.
std::vector<std::string> processes_still_running(const std::string& prefix);

}  // namespace kernlap::cli
