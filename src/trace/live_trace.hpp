// Acting on a trace from outside, while it is being written. Failures throw Error.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kernlap::trace {

class LiveTrace {
 public:
  /// Refuses what is no trace, another user's, and one that is finished.
  explicit LiveTrace(std::filesystem::path folder);

  /// Each process starts or stops recording at its next OpenCL call. Gives the other machines that write here, whose
  /// processes may never see that.
  std::vector<std::string> request_recording(bool wanted) const;

  /// Writes all that has been recorded so far as a new trace, whose reports repeat `note`.
  void copy_to(const std::filesystem::path& copy, const std::string& note) const;

 private:
  std::filesystem::path folder_;
};

/// Whether the last request to a trace was to pause.
bool is_asked_to_pause(const std::filesystem::path& folder);

}  // namespace kernlap::trace
