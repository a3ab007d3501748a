// Has a process of its own do a replay's job, and turns its crashes and hangs into results.
#pragma once

#include "base/temporary_path.hpp"
#include "replay/job/job.hpp"

namespace kernlap::cli {

class ReplayProcess {
 public:
  /// One result for each variant. Throws Error if the capture, an edited source or the choice of device is bad.
  std::vector<replay::Result> run(replay::Job job, const captured::Launch& launch);

  /// Oclgrind's search for races needs about 50 bytes for each byte of the launch's memory.
  static bool can_check_races(const captured::Launch& launch);

 private:
  replay::Result ending_of(int signal, int exit_status, const replay::Job& job) const;

  const TemporaryPath folder_ = make_temporary_folder();
};

}  // namespace kernlap::cli
